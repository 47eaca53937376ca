// The server. Every address is relative, so each request carries the run's token.

async function request(address, options) {
  const response = await fetch(address, options).catch(() => {
    throw new Error("the viewer has stopped, so nothing is loaded or saved; start it again");
  });
  if (response.ok) return response;
  throw Object.assign(new Error(await response.text()), { stale: response.status === 409 });
}

export async function get(address, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value);
  return (await request(`${address}?${new URLSearchParams(given)}`)).json();
}

export async function post(address, body = {}) {
  const options = { method: "POST", headers: { "Content-Type": "application/json" } };
  return (await request(address, { ...options, body: JSON.stringify(body) })).json();
}

export const getCine = async (id) => (await request(`clips/${id}/cine.mp4`)).blob();

/** Runs saves one after another, since each needs the stamp that the one before it returns. */
export class Queue {
  pending = 0;
  /** Grows whenever a save starts or ends, so that an answer from before one can be told. */
  epoch = 0;
  settled = Promise.resolve();

  add(save) {
    const count = (change) => {
      this.epoch += 1;
      document.body.toggleAttribute("data-saving", (this.pending += change) > 0);
    };
    count(1);
    const done = this.settled.then(save).finally(() => count(-1));
    this.settled = done.catch(() => {});
    return done;
  }
}
