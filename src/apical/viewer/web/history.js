// One clip's edits: each is saved at once, in order, and can be undone.
import { saveEdits } from "api";

export class History {
  #earlier = [];
  #saving = Promise.resolve();

  /** `onSaved` is given the new measurements. */
  constructor(clipId, edits, onSaved, onError) {
    Object.assign(this, { clipId, edits, revision: edits.revision, onSaved, onError });
  }

  get canUndo() {
    return this.#earlier.length > 0;
  }

  /** Resolves once every edit so far has been answered. */
  get settled() {
    return this.#saving;
  }

  /** `change` gives the fields to replace. Resolves to whether they were saved. */
  apply(change) {
    return this.#inTurn(async () => {
      const before = this.edits;
      await this.#save({ ...before, ...change(before) }, () => this.#earlier.push(before));
    });
  }

  undo() {
    return this.#inTurn(async () => {
      if (this.canUndo) await this.#save(this.#earlier.at(-1), () => this.#earlier.pop());
    });
  }

  async #save(edits, remember) {
    const { revision, live } = await saveEdits(this.clipId, { ...edits, revision: this.revision });
    remember();
    Object.assign(this, { edits, revision });
    this.onSaved(live);
  }

  #inTurn(step) {
    this.#saving = this.#saving.then(step).then(
      () => true,
      (error) => (this.onError(error), false),
    );
    return this.#saving;
  }
}
