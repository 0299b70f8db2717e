import { useState } from "preact/hooks";
import type { Application } from "../api/shapes";
import { Dialog } from "../parts/dialog";
import { counted } from "../parts/format";
import { call, Failure } from "../parts/live";
import { UserSwitch } from "../parts/user";

interface KillProps {
  application: Application;
  onKilled: () => void;
}

function KillDialog({ application, onKilled, onClose }: KillProps & { onClose: () => void }) {
  const [failure, setFailure] = useState<Failure>();
  const kill = () => {
    call(`/applications/${application.id}/kill`, "POST").then(
      () => {
        onClose();
        onKilled();
      },
      (thrown: unknown) => setFailure(Failure.of(thrown)),
    );
  };
  return (
    <Dialog label="Kill the application" onClose={onClose}>
      <h2>Kill this application?</h2>
      <p>
        <bdi>{application.name || application.id}</bdi>, of <bdi>{application.user}</bdi>, holds{" "}
        {counted(application.containers, "container")}. A kill cannot be undone.
      </p>
      {failure && (
        <p class="notice bad" role="alert">
          {failure.message}
        </p>
      )}
      <footer>
        <UserSwitch />
        <button autofocus onClick={onClose}>
          Cancel
        </button>
        <button class="danger" onClick={kill}>
          Kill it
        </button>
      </footer>
    </Dialog>
  );
}

export function KillButton(props: KillProps) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <button class="wary" onClick={() => setOpen(true)}>
        Kill…
      </button>
      {open && <KillDialog {...props} onClose={() => setOpen(false)} />}
    </>
  );
}
