import { Dependable, type IConstruct, type IDependable } from 'constructs';

/** A dependency whose targets are found at synthesis, after all Aspects, so the order of declaration does not matter. */
export class LateDependency extends Dependable implements IDependable {
  constructor(private readonly findTargets: () => (IConstruct | undefined)[]) {
    super();
    Dependable.implement(this, this);
  }

  get dependencyRoots(): IConstruct[] {
    return this.findTargets().filter((target) => target !== undefined);
  }
}
