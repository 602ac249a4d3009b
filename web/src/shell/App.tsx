import { useEffect, useState, type SubmitEvent } from "react";
import { adoptKey, call, credentials, keepToken, type Refusal } from "../data/api";
import type { Session } from "../data/cluster";
import { sentence } from "../ui/format";
import { Loading } from "../ui/states";
import { Brand, Shell } from "./Shell";

export function App() {
  const [session, setSession] = useState<Session>();
  const [refusal, setRefusal] = useState<Refusal>();
  const [attempt, setAttempt] = useState(0);
  const retry = () => setAttempt((count) => count + 1);

  useEffect(() => {
    const refused = (event: Event) => {
      setSession(undefined);
      setRefusal((event as CustomEvent<Refusal>).detail);
    };
    // Pasting a new key into the address does not load the page again.
    const pasted = () => adoptKey() && location.reload();
    credentials.addEventListener("refused", refused);
    addEventListener("hashchange", pasted);
    return () => {
      credentials.removeEventListener("refused", refused);
      removeEventListener("hashchange", pasted);
    };
  }, []);

  useEffect(() => {
    let timer = 0;
    call<Session>("session").then(setSession, (refused: Refusal) => {
      setRefusal(refused);
      if (!refused.needs) timer = window.setTimeout(retry, 2000);
    });
    return () => clearTimeout(timer);
  }, [attempt]);

  if (session) return <Shell session={session} />;
  return (
    <main className="door">
      <div className="card">
        <Brand />
        {!refusal && <Loading what="Connecting" />}
        {refusal?.needs === "token" && <SignIn why={refusal.message} done={retry} />}
        {refusal?.needs === "key" && (
          <>
            <h1>This page needs its key</h1>
            <p>
              Open the whole address that <code>muster dashboard</code> printed. It has a new key
              each time that it starts.
            </p>
          </>
        )}
        {refusal && !refusal.needs && (
          <>
            <h1>Disconnected</h1>
            <p role="alert">{sentence(refusal.message)} Trying again…</p>
          </>
        )}
      </div>
    </main>
  );
}

function SignIn({ why, done }: { why: string; done: () => void }) {
  const [token, setToken] = useState("");
  const submit = (event: SubmitEvent) => {
    event.preventDefault();
    keepToken(token.trim());
    done();
  };
  return (
    <form onSubmit={submit}>
      <h1>Sign in</h1>
      <p>
        You will see and do what your token allows in the cluster. It is kept in this tab, until you
        close it.
      </p>
      <label>
        Token
        <input
          type="password"
          autoComplete="off"
          autoFocus
          required
          pattern="\s*[!-~]+\s*"
          title="A token has only printable characters, and no spaces"
          value={token}
          onChange={(event) => setToken(event.target.value)}
        />
      </label>
      {why && (
        <p role="alert" className="bad">
          {sentence(why)}
        </p>
      )}
      <button className="primary">Sign in</button>
      <p className="small">
        Get one with <code>kubectl create token ACCOUNT</code> or <code>oc whoami -t</code>.
      </p>
    </form>
  );
}
