import { LogOut, Moon, Split, Sun } from "lucide-react";
import { type ReactNode, useMemo } from "react";
import { fileName } from "../api/files";
import type { Me } from "../api/types";
import { folderPlace } from "../places/folder";
import { hostPlace } from "../places/host";
import { Home } from "../screens/home/Home";
import { isFramed, soleRule } from "../session/frame";
import { me, signOut } from "../session/session";
import { switchTheme, theme } from "../session/theme";
import { useStore } from "../store";
import { Empty } from "../ui/Notice";
import { Banners } from "./Banners";
import { Fence } from "./Fence";
import { RulePage } from "./RulePage";
import { linkTo, useRoute } from "./route";
import { Welcome } from "./Welcome";

function TopBar({ person }: { person?: Me }): ReactNode {
  const isDark = useStore(theme) === "dark";
  const where = person?.folder ? fileName(person.folder) : [person?.who, person?.tenant].filter(Boolean).join(" · ");
  return (
    <header className="top-bar">
      <span className="brand">
        <Split aria-hidden />
        Pointsman
      </span>
      <nav className="grow" aria-label="Studio">
        {person && (
          <a href={linkTo({})} aria-current="true">
            Rules
          </a>
        )}
      </nav>
      <span className="muted">{where}</span>
      <button
        type="button"
        className="quiet icon"
        aria-label={isDark ? "Use light colours" : "Use dark colours"}
        onClick={switchTheme}
      >
        {isDark ? <Sun aria-hidden /> : <Moon aria-hidden />}
      </button>
      {person && !person.folder && (
        <button type="button" className="quiet icon" aria-label="Sign out" title="Sign out" onClick={signOut}>
          <LogOut aria-hidden />
        </button>
      )}
    </header>
  );
}

function Screens({ person }: { person: Me }): ReactNode {
  const place = useMemo(() => (person.folder ? folderPlace(person) : hostPlace(person)), [person]);
  const route = useRoute();
  const id = useStore(soleRule) ?? route.id;
  return (
    <Fence key={place.owner + id}>
      {id === undefined ? <Home place={place} /> : <RulePage place={place} route={{ ...route, id }} />}
    </Fence>
  );
}

export function App(): ReactNode {
  const person = useStore(me);
  // Without this, a long number would be rounded on its way through the page.
  if (!("rawJSON" in JSON)) {
    return (
      <Empty title="This browser is too old for the studio">Please update it, or open this page in another.</Empty>
    );
  }
  return (
    <>
      {!isFramed && <TopBar person={person} />}
      <main>
        {person && <Banners isFolder={!!person.folder} />}
        {person ? <Screens person={person} /> : <Welcome />}
      </main>
    </>
  );
}
