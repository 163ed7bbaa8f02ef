// The page's side of the engine: the harness as WebAssembly, in a Web Worker.

/** @import {Request, Response} from "./engine-types.js" */

const engineScript = `${document.currentScript?.dataset.top ?? ""}engine.js`;

/** @type {Promise<{module: WebAssembly.Module, script: string}> | undefined} */
let compiledEngine;

async function compileEngine() {
  await new Promise((onload, reject) => {
    const onerror = () => reject(new Error("engine.js did not load"));
    document.head.append(Object.assign(document.createElement("script"), {src: engineScript, onload, onerror}));
  });
  const {worker, wasm} = /** @type {{worker: string, wasm: string}} */ (Reflect.get(window, "lockraceEngine"));
  const zipped = await fetch(`data:application/gzip;base64,${wasm}`);
  const bytes = zipped.body?.pipeThrough(new DecompressionStream("gzip"));
  return {
    module: await WebAssembly.compileStreaming(new window.Response(bytes, {headers: {"Content-Type": "application/wasm"}})),
    script: URL.createObjectURL(new Blob([worker], {type: "text/javascript"})),
  };
}

async function startWorker() {
  try {
    const {module, script} = await (compiledEngine ??= compileEngine());
    const worker = new Worker(script);
    worker.postMessage(module);
    return worker;
  } catch (error) {
    compiledEngine = undefined; // the next request tries again
    throw error;
  }
}

/**
 * A browser compiles each function of the engine when it is first called. A small
 * race of a lock in Starlark has that done while the reader is still reading.
 * @param {Worker} worker
 * @returns {Promise<Worker>}
 */
function runOneRace(worker) {
  /** @type {Request} */
  const request = {race: {lock: "heartbeat", scenario: "pause", workers: 2, increments: 1, lease: 1000, work: 100}};
  return new Promise((resolve, reject) => {
    worker.onmessage = () => resolve(worker);
    worker.onerror = (event) => {
      worker.terminate();
      reject(new Error(event.message));
    };
    worker.postMessage(JSON.stringify(request));
  });
}

/**
 * Returns an engine with a thread of its own, which starts at the first request.
 * It takes one request at a time.
 */
export function createEngine() {
  /** @type {Promise<Worker> | undefined} */
  let started;

  /** Ends the thread. A request that is under way is never answered. */
  function stop() {
    started?.then((worker) => worker.terminate(), () => {});
    started = undefined;
  }

  /**
   * @param {Request} request
   * @param {(schedules: number, sofar: Response) => void} [onProgress]
   * @returns {Promise<Response>}
   */
  async function ask(request, onProgress) {
    try {
      const worker = await (started ??= startWorker());
      return await new Promise((resolve, reject) => {
        worker.onerror = (event) => reject(new Error(event.message));
        worker.onmessage = ({data}) => {
          /** @type {Response} */
          const response = JSON.parse(data);
          if (response.schedules === undefined && !response.check) resolve(response);
          else onProgress?.(response.schedules ?? 0, response);
        };
        worker.postMessage(JSON.stringify(request));
      });
    } catch (error) {
      stop();
      return {error: `The engine cannot run: ${error instanceof Error ? error.message : error}. The chapters and their races work without it.`};
    }
  }

  /** Starts the thread before it is needed. If that fails, the first request tries again, and says why. */
  function warmUp() {
    (started ??= startWorker().then(runOneRace)).catch(stop);
  }

  return {ask, stop, warmUp};
}
