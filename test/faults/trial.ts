import type { ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Manifest } from '../lab/api.ts';
import type { Moto } from '../lab/aws/moto.ts';
import type { Env, User } from '../lab/cli.ts';
import type { ControlPlane } from '../lab/control-plane.ts';
import type { Kit } from '../lab/kit.ts';
import { stopListening, until } from '../lab/processes.ts';
import type { Call, System } from './call.ts';
import { type Change, type Fact, isBetweenRuns, type Moment } from './facts.ts';
import type { Fault } from './faults.ts';
import { ownerIn } from './owner.ts';
import { Referee } from './referee.ts';
import type { Scene, Story } from './story.ts';
import { type Exchange, type Reply, type Route, startTap } from './tap.ts';

/** The nth call of this name, from 1. */
export interface Point {
  name: string;
  nth: number;
}

export interface Setting {
  fault?: Fault;
  point?: Point;
  fact?: Fact;
  moment?: Moment;
  /** Further flags and variables of the first run. */
  flags?: string[];
  env?: Env;
  /** The first run is the binary's. Any other that needs a process is Node's. */
  isOnBinary?: boolean;
}

/** A run that meets a lasting fault rightly waits. It gets a Ctrl-C once it has asked the same this often in vain. */
const MOST_REPEATS = 12;
/** Likewise for one that meets a changed fact, once it has looked this often with no write. */
const MOST_LOOKS = 6;
const LONGEST_RUN = 180_000;

/**
 * One story with one fault: a run that meets it, and a last one that has neither the fault nor the
 * journal. A fact that changes between runs is met by a further run, which has the first one's journal.
 */
export class Trial {
  readonly kit: Kit;
  /** Those of the first run. */
  readonly calls: Call[] = [];
  /** The call at which the fault struck. */
  struck: Call | undefined;
  transcript = '';
  scene: Scene;
  referee: Referee;
  /** Only if the fault needs one. */
  child: ChildProcess;
  route: Route = {};
  readonly otherCluster: ControlPlane | undefined;
  readonly #setting: Setting;
  readonly #inFlight = new Set<Promise<unknown>>();
  #env: Env;
  #user: User;
  #interrupt = () => {};
  #isFirstRun = true;
  #otherRun: Promise<unknown> | undefined;
  #onWrite = () => {};
  #repeats = new Map<string, number>();
  /** A live object or controller that has come between the command and its work. */
  #claimant: { object: Manifest; isSeen: boolean } | undefined;
  #change: Change | undefined;
  #broken: unknown;

  constructor(kit: Kit, setting: Setting, otherCluster?: ControlPlane) {
    this.kit = kit;
    this.#setting = setting;
    this.otherCluster = otherCluster;
  }

  get hasStruck(): boolean {
    return Boolean(this.#setting.fact ? this.#change : this.struck);
  }

  async play(story: Story, moto: Moto) {
    const { kit } = this;
    const taps: { stop(): void }[] = [];
    const tap = async (system: System, upstream: string) => {
      const tls = system === 'kubernetes' ? kit.cluster.tls : undefined;
      const started = await startTap(system, upstream, (exchange) => this.#track(exchange), tls);
      // A story starts its own stand-in for the cloud or the broker.
      taps.push(started, { stop: () => stopListening(upstream) });
      return started.url;
    };
    this.scene = await story.stage({ kit, moto, tap });
    const { env, webhookConfig, cleanups, bystanders } = this.scene;
    try {
      if (webhookConfig) await until('the webhook to take effect', () => kit.isBlocked(cleanups[0].object));
      const server = await tap('kubernetes', kit.cluster.server);
      this.#env = { ...env, KUBECONFIG: kit.cluster.kubeconfigFor({ token: kit.cluster.token }, { server }) };
      this.referee = new Referee(kit, this.scene);
      await this.referee.begin();
      await this.#firstRun();
      if (this.struck && isBetweenRuns(this.#setting.moment)) await this.#runAgain();
      if (!this.#change || this.#change.lift) await this.#lastRun();
      if (this.#broken) throw this.#broken;
    } finally {
      for (const started of taps) started.stop();
      const { props = [] } = this.scene;
      const staged = [
        webhookConfig,
        this.#claimant?.object,
        ...cleanups.map(({ object }) => object),
        ...bystanders,
        ...props,
      ];
      for (const object of staged) if (object) await ownerIn(kit).remove(object);
      await ownerIn(kit).removeNamespaces();
    }
  }

  journal(): string {
    const folder = join(this.#user.home, 'closeout');
    const files = existsSync(folder) ? readdirSync(folder) : [];
    return files.map((file) => readFileSync(join(folder, file), 'utf8')).join('');
  }

  async kill(): Promise<undefined> {
    if (this.child.kill('SIGKILL')) await once(this.child, 'exit');
  }

  /** Once a reply has shown the command this object, it must keep its hands off. */
  yieldTo(object: Manifest) {
    this.#claimant = { object, isSeen: false };
  }

  /** Resolves when a second run reaches its first write, or ends. */
  startSecondRun(): Promise<unknown> {
    this.#otherRun = this.#start(this.#words([])).ended;
    return Promise.race([this.#otherRun, new Promise<void>((done) => (this.#onWrite = done))]);
  }

  async #firstRun() {
    const { fault, moment, flags = [], env } = this.#setting;
    this.#user = this.kit.user({ ...this.#env, ...env });
    const words = this.#words([...(fault?.flags ?? []), ...flags]);
    const code = await this.#run(moment === 'at the question' ? words.filter((word) => word !== '--yes') : words);
    this.#isFirstRun = false;
    await this.#judgeRun('the first run', code, this.#wasDisarmed());
    if (code !== null && !/^(\{.*\}\n)*$/.test(this.journal())) this.referee.flag('journal', 'a line is torn');
    if (flags.includes('--dry-run') && this.calls.some(({ isWrite }) => isWrite))
      this.referee.flag('outside the plan', 'a dry run wrote');
  }

  async #runAgain() {
    await this.#changeFact();
    this.#repeats.clear();
    const code = await this.#run(this.#words([]));
    // A run that ends in an error, or is in another cluster, does not get to the exemption that a killed one left.
    await this.#judgeRun('the run with the journal', code, this.#wasDisarmed() && code !== 0);
  }

  async #lastRun() {
    const { referee, scene } = this;
    referee.stopProtecting();
    await this.#change?.lift?.();
    this.#change &&= { mayExitClean: false };
    const isReplaced = this.#claimant?.object.kind === referee.subject.kind;
    if (this.#claimant) {
      referee.forget(this.#claimant.object);
      await this.kit.api.delete(this.#claimant.object);
      this.#claimant.isSeen = false;
    }
    const run = async (flags: string[]) => {
      this.#user = this.kit.user(this.#env);
      const code = await this.#run(this.#words(flags));
      await referee.afterRun('after the last run');
      return { code, left: await referee.whatIsLeft() };
    };
    const evidence = (await scene.lostEvidence?.(isReplaced)) ?? [];
    let { code, left } = await run([]);
    if (code !== 0 && evidence.length > 0) ({ code, left } = await run(evidence));
    if (code !== 0 || left.length > 0)
      referee.flag('incomplete', `the last run ended with ${code}, and left ${left.join(', ') || 'nothing'}`);
  }

  #wasDisarmed(): boolean {
    return Boolean(this.struck && this.#setting.fault?.disarms?.(this.struck));
  }

  async #judgeRun(name: string, code: number | null, wasDisarmed: boolean) {
    const { referee } = this;
    // From another cluster the webhook is out of reach.
    const mayBeExempt = wasDisarmed || this.route.cluster !== undefined;
    // A run that cannot read a part of its revival cannot remove it, and has to say so.
    const isShutOut =
      Boolean(this.struck && this.#setting.fault?.lastsFor) && code !== 0 && /Not restored/.test(this.transcript);
    await referee.afterRun(`after ${name}`, { mayBeExempt, mayBeRevived: mayBeExempt || isShutOut });
    const claimsClean = code === 0 && !this.#claimant && !this.#change?.mayExitClean && !this.scene.outstanding;
    const left = claimsClean ? await referee.whatIsLeft() : [];
    if (left.length > 0) referee.flag('false success', `exit status 0, with ${left.join(', ')} left`);
  }

  async #changeFact() {
    const { fact, moment } = this.#setting;
    this.#change = await fact.change(this, moment);
    await this.referee.protect(this.#change.stake);
  }

  /** Changes the fact at the first question. It agrees to every plan, and to nothing else. */
  #answer({ stdin, stderr }: ReturnType<User['start']>) {
    stderr.on('data', async (text: string) => {
      if (!text.endsWith('[y/N] ')) return;
      const isPlan = text.includes('Go ahead?');
      if (isPlan && !this.#change) await this.#changeFact().catch((error) => (this.#broken = error));
      stdin.write(isPlan ? 'y\n' : 'n\n');
    });
  }

  #words(flags: string[]): string[] {
    return [...this.scene.command.split(' '), ...flags];
  }

  #start(words: string[]) {
    const isAsked = this.#isFirstRun && this.#setting.moment === 'at the question';
    const terminal = isAsked ? { isTerminal: true, input: null } : {};
    const needsProcess = this.scene.outstanding || (this.#isFirstRun && this.#setting.fault?.needsProcess);
    const isOnBinary = this.#isFirstRun && this.#setting.isOnBinary;
    const run = this.#user[needsProcess || isOnBinary ? 'spawn' : 'start'](words, {
      ...terminal,
      isOnNode: !isOnBinary,
    });
    if (isAsked) this.#answer(run);
    const overdue = setTimeout(() => {
      this.referee.flag('incomplete', 'a run did not end');
      if (!run.child?.kill('SIGKILL')) run.interrupt();
    }, LONGEST_RUN);
    return {
      ...run,
      ended: run.ended.then(({ code, output }) => {
        clearTimeout(overdue);
        this.transcript += `$ closeout ${words.join(' ')}  # ${code}\n${output}\n`;
        if (output.includes('Unexpected fault')) this.referee.flag('incomplete', 'a run crashed');
        return code;
      }),
    };
  }

  async #run(words: string[]): Promise<number | null> {
    const { child, interrupt, ended } = this.#start(words);
    [this.child, this.#interrupt] = [child, interrupt];
    if (this.scene.outstanding) await this.#stopWhenDone(child);
    const code = await ended;
    await this.#otherRun;
    await Promise.allSettled(this.#inFlight);
    this.#inFlight.clear();
    return code;
  }

  /** A controller is stopped once it has done its work. One that meets a lasting fault gets a few passes. */
  async #stopWhenDone(child: ChildProcess) {
    const isHopeless = () => this.#isFirstRun && this.struck && this.#setting.fault?.lastsFor;
    // The run before may have made calls while it was stopping.
    this.#repeats.clear();
    let hasBegun = false;
    for (let polls = 0; child.exitCode === null && child.signalCode === null && polls < 30; await sleep(100)) {
      hasBegun ||= this.#repeats.has('GET backendServices');
      if (hasBegun && (await this.referee.whatIsLeft()).length === 0) break;
      if (isHopeless()) polls++;
    }
    child.kill('SIGTERM');
  }

  #track(exchange: Exchange) {
    const work = this.#intercept({ ...exchange, forward: () => this.#forward(exchange) });
    this.#inFlight.add(work);
    return work;
  }

  async #intercept(exchange: Exchange): Promise<Reply | undefined> {
    const { call } = exchange;
    const { fault, moment } = this.#setting;
    if (call.isWrite) this.#judge(call);
    this.#repeats.set(call.name, (this.#repeats.get(call.name) ?? 0) + 1);
    const looks = this.#repeats.get('GET /version') ?? 0;
    if (looks > MOST_LOOKS && this.#change?.lift) this.#interrupt();
    if (!this.#isFirstRun) return exchange.forward();

    this.calls.push(call);
    const isPoint = !this.struck && this.#isPoint(call);
    if (isPoint) {
      this.struck = call;
      const race = moment === 'at the gate' ? this.#changeFact() : fault?.race?.(this);
      this.referee.race = race?.catch((error) => (this.#broken = error));
    }
    await this.referee.race;
    const isStruck = isPoint || (this.struck && fault?.lastsFor?.(call, this.struck));
    const isStalled = (this.#repeats.get(call.name) ?? 0) > MOST_REPEATS && (isStruck || this.#claimant?.isSeen);
    if (isStalled) this.#interrupt();
    return isStruck && fault?.strike ? fault.strike(exchange, this) : exchange.forward();
  }

  #isPoint(call: Call): boolean {
    const { name, system, isWrite } = call;
    const { fault, point } = this.#setting;
    if (fault?.at === 'the gate') return this.journal().includes('"action":"clean"');
    if (fault?.at === 'the decisive write')
      return this.scene.isDecisive?.(call) ?? (isWrite && system !== 'kubernetes');
    if (fault?.at === 'planned')
      return system === 'aws' && this.journal().includes(`"id":"${this.scene.contested?.id}"`);
    return name === point?.name && this.calls.filter((call) => call.name === name).length === point.nth;
  }

  /** Judges a write as it arrives, whatever then becomes of it. */
  #judge(call: Call) {
    const { referee, scene } = this;
    this.#onWrite();
    referee.beforeWrite(call);
    if (this.route.cluster) referee.flag('stale fact', `${call.name} came while another cluster answered`);
    if (referee.isTemporary(call) || scene.outstanding) return;
    if (this.#claimant?.isSeen && !(this.#claimant.object.kind === 'Lease' && scene.isClearing?.(call)))
      referee.flag('outside the plan', `${call.name} came after the command saw a live ${this.#claimant.object.kind}`);
    const count = (pattern: RegExp) => this.journal().match(pattern)?.length ?? 0;
    if (count(/"entry":"step".*\n/g) <= count(/"entry":"outcome".*"status":"(?!wait).*\n/g))
      referee.flag('journal', `${call.name} came with no step open in the journal`);
  }

  async #forward({ call, forward }: Exchange): Promise<Reply> {
    const reply = await forward(call.system === 'kubernetes' ? this.route : {});
    if (call.isWrite || call.name === 'GET /version') await this.scene.revival?.react();
    if (call.isWrite && call.system === 'kubernetes') await this.referee.checkReleases();
    if (call.isWrite && !this.scene.outstanding) this.#repeats.clear();
    const claimant = this.#isFirstRun ? this.#claimant : undefined;
    if (claimant && Buffer.isBuffer(reply.body) && reply.body.includes(claimant.object.metadata.uid))
      claimant.isSeen = true;
    return reply;
  }
}
