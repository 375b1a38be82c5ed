// Talks to the app. Paths are relative, so each carries the token in the page's address.

export const STOPPED = "The app has stopped. Start it again, and open the address that it prints.";

export async function request(path, options) {
  const response = await fetch(path, options).catch(() => {
    options?.signal?.throwIfAborted();
    throw new Error(STOPPED);
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export const get = async (path, signal) => (await request(path, { signal })).json();

/** Changes something in the app. The page then asks for the new state. */
export async function change(method, path, value, signal) {
  await request(path, { method, body: JSON.stringify(value), signal });
  dispatchEvent(new Event("changed"));
}

/** Streams a file from its disk. `fetch` could not report the progress. */
export function upload(path, file, onProgress) {
  const { promise, resolve, reject } = Promise.withResolvers();
  const call = new XMLHttpRequest();
  call.open("POST", `${path}?${new URLSearchParams({ name: file.name })}`);
  call.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
  call.onload = () => (call.status === 200 ? resolve() : reject(new Error(call.responseText)));
  call.onerror = () => reject(new Error(`${file.name} could not be copied. Add it again.`));
  call.send(file);
  return promise;
}

export const about = await get("about");
