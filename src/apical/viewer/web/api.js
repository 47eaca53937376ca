// The server. Every address is relative, so each request carries the run's token.

async function request(address, options) {
  const response = await fetch(address, options).catch(() => {
    throw new Error("the viewer has stopped, so nothing was loaded or saved; start it again");
  });
  if (response.ok) return response;
  throw Object.assign(new Error(await response.text()), { stale: response.status === 409 });
}

export const listClips = async () => (await request("clips")).json();

export const loadClip = async (id) => (await request(`clips/${id}`)).json();

export const loadCine = async (id) => (await request(`clips/${id}/cine`)).blob();

export async function saveEdits(id, edits) {
  const options = { method: "PUT", headers: { "Content-Type": "application/json" } };
  return (await request(`clips/${id}/corrections`, { ...options, body: JSON.stringify(edits) })).json();
}
