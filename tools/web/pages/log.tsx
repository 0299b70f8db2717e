import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { LogFiles } from "../api/shapes";
import { changed, go, withParameters } from "../parts/address";
import { useCluster } from "../parts/cluster";
import { Menu, type Options, Segments, useOption } from "../parts/controls";
import { Dialog } from "../parts/dialog";
import { call, Failure, poll, useLive } from "../parts/live";
import { UserSwitch } from "../parts/user";

const STREAMS = [
  ["stdout", "Output"],
  ["stderr", "Errors"],
] as const;
const FILE = "file:";
const MOST_SEGMENTS = 5;
const TAIL_BYTES = 256 * 1024;
const PAUSE_MS = 1000;
const SKIPPED = "\n[…]\n";
const TERMINAL_COLOUR = new RegExp(`${String.fromCharCode(27)}\\[[0-9;]*m`, "g");

// The end of a log. It jumps ahead rather than fall behind one that grows quickly.
class Tail {
  text = "";
  partial = false;
  private offset = -TAIL_BYTES;
  private expected = 0;
  private readonly decoder = new TextDecoder();

  constructor(
    private readonly path: string,
    private readonly stream: string,
  ) {}

  async read() {
    const which: Record<string, string> = this.stream.startsWith(FILE)
      ? { file: this.stream.slice(FILE.length) }
      : { stream: this.stream };
    const response = await call(withParameters(this.path, { ...which, offset: this.offset }));
    const bytes = await response.arrayBuffer();
    const start = Number(response.headers.get("Heddle-Log-Start"));
    const end = Number(response.headers.get("Heddle-Log-End"));
    const gap = start > this.expected;
    const all =
      this.text + (gap && this.text ? SKIPPED : "") + this.decoder.decode(bytes, { stream: true });
    this.partial ||= gap || all.length > TAIL_BYTES;
    this.text = all.slice(-TAIL_BYTES).replace(TERMINAL_COLOUR, "");
    this.expected = start + bytes.byteLength;
    this.offset = Math.max(this.expected, end - TAIL_BYTES);
  }
}

function LogText({ path, stream }: { path: string; stream: string }) {
  const [seen, setSeen] = useState<{ text?: string; partial?: boolean; failure?: Failure }>({});
  useEffect(() => {
    const tail = new Tail(path, stream);
    const step = () =>
      tail.read().then(
        () => setSeen({ text: tail.text, partial: tail.partial }),
        (thrown: unknown) => setSeen((last) => ({ ...last, failure: Failure.of(thrown) })),
      );
    return poll(step, PAUSE_MS);
  }, []);

  // It follows the end until the reader scrolls away from it.
  const view = useRef<HTMLPreElement>(null);
  const following = useRef(true);
  useLayoutEffect(() => {
    if (following.current) view.current?.scrollTo(0, view.current.scrollHeight);
  }, [seen.text]);
  const onScroll = ({
    currentTarget: { scrollHeight, scrollTop, clientHeight },
  }: {
    currentTarget: HTMLElement;
  }) => {
    following.current = scrollHeight - scrollTop - clientHeight < 8;
  };
  return (
    <>
      {seen.failure && (
        <p class="notice bad" role="alert">
          {seen.failure.message}
        </p>
      )}
      <pre class="log" ref={view} tabIndex={0} aria-label="Log text" onScroll={onScroll}>
        {seen.partial && <i>Only the end is shown; heddle logs prints all that is kept.{"\n\n"}</i>}
        {seen.text === "" ? <i>Nothing has been written here yet.</i> : seen.text}
      </pre>
    </>
  );
}

// The two streams, and the other files of the log folder.
function optionsOf(listed: LogFiles | undefined): Options {
  const others = (listed?.files ?? []).filter(
    ({ name, bytes }) =>
      !STREAMS.some(([stream]) => stream === name) && (bytes > 0 || !name.startsWith("prelaunch.")),
  );
  return [...STREAMS, ...others.map(({ name }) => [FILE + name, name] as const)];
}

export function LogDrawer({ application, container }: { application: string; container: string }) {
  const path = `/applications/${application}/containers/${encodeURIComponent(container)}/log`;
  const options = optionsOf(useLive<LogFiles>(`${path}s`).data);
  const stream = useOption("stream", options);
  const Choice = options.length > MOST_SEGMENTS ? Menu : Segments;
  const close = () => go(changed({ log: "", stream: "" }));
  return (
    <Dialog label="Log" class="drawer" onClose={close}>
      <header>
        <h2>{container}</h2>
        <Choice name="stream" label="Stream" options={options} />
        <UserSwitch />
        <button onClick={close}>Close</button>
      </header>
      <LogText key={`${path} ${stream} ${useCluster().user}`} path={path} stream={stream} />
    </Dialog>
  );
}
