/** The command cannot run. It is shown as one sentence and a next step, and exits 2. */
export class Failure extends Error {
  readonly nextStep: string;

  constructor(message: string, nextStep: string, options?: ErrorOptions) {
    super(message, options);
    this.name = 'Failure';
    this.nextStep = nextStep;
  }
}
