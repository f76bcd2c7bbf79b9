import { type Listing, present } from '../../model/fact.ts';
import { type Answers, type ListQuery, needKey, type ObjectQuery, type SurveyQuery } from '../../model/need.ts';
import type { KubeObject } from '../../model/object.ts';
import { View } from '../view.ts';
import type { DeletedSet } from './deleted-set.ts';

interface Stage {
  vanished: ReadonlySet<string>;
  /** Nothing of the deletion has gone yet. A dry run tells of the cluster as it is, so it is no use later. */
  isStart?: boolean | undefined;
  alwaysProbe?: ReadonlySet<string> | undefined;
}

/** The same facts as they will be: what is doomed is deleting, and what has `vanished` is gone. The usual rules then say what hangs. */
export class Projection extends View {
  readonly #base: View;
  readonly #toDelete: DeletedSet;
  readonly #stage: Stage;

  constructor(base: View, toDelete: DeletedSet, stage: Stage) {
    const { isStart = false, alwaysProbe = base.options.alwaysProbe } = stage;
    const dryRuns = base.options.dryRuns && isStart;
    super(
      base.snapshot,
      { ...base.options, providers: false, logs: false, isForecast: true, dryRuns, alwaysProbe },
      base,
    );
    this.#base = base;
    this.#toDelete = toDelete;
    this.#stage = stage;
  }

  override get present(): View {
    return this.#base.present;
  }

  protected override copy(): View {
    return new Projection(this.#base.aside, this.#toDelete, this.#stage);
  }

  projected(object: KubeObject): KubeObject {
    return this.#toDelete.has(object.uid) && object.deletedAt === undefined
      ? { ...object, deletedAt: this.now }
      : object;
  }

  override list(query: ListQuery): Listing {
    return this.once(needKey({ kind: 'list', query }), () => this.#project(super.list(query)));
  }

  override survey(query: SurveyQuery): Listing {
    return this.#project(super.survey(query));
  }

  override object(query: ObjectQuery): Answers['object'] {
    const fact = super.object(query);
    if (fact.state !== 'present') return fact;
    return this.#stage.vanished.has(fact.value.uid) ? { state: 'absent' } : present(this.projected(fact.value));
  }

  #project({ items, gaps }: Listing): Listing {
    return {
      items: items.filter(({ uid }) => !this.#stage.vanished.has(uid)).map((object) => this.projected(object)),
      gaps,
    };
  }
}
