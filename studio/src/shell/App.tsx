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
import { Busy, Empty } from "../ui/Notice";
import { Banners } from "./Banners";
import { useScreen } from "./editors";
import { Fence } from "./Fence";
import { RulePage } from "./RulePage";
import { linkTo, type Route, useRoute } from "./route";
import type { SectionProps } from "./screen";
import { Welcome } from "./Welcome";

/** An approver may have no other role, and then has only her own screen. */
function sectionsFor({ roles }: Me): { section: Route["section"]; label: string }[] {
  const hasRules = roles.some((role) => ["view", "edit", "release"].includes(role)) || !roles.includes("signal");
  return [
    ...(hasRules ? [{ section: undefined, label: "Rules" }] : []),
    ...(roles.includes("view") ? [{ section: "runs" as const, label: "Runs" }] : []),
    ...(roles.includes("signal") ? [{ section: "approvals" as const, label: "Approvals" }] : []),
  ];
}

function sectionOf(person: Me, route: Route): Route["section"] {
  const all = sectionsFor(person);
  return (all.find(({ section }) => section === route.section) ?? all[0])?.section;
}

function Section({ name, ...props }: SectionProps & { name: "runs" | "approvals" }): ReactNode {
  const Screen = useScreen(name);
  return Screen ? <Screen {...props} /> : <Busy>Opening…</Busy>;
}

function TopBar({ person }: { person?: Me }): ReactNode {
  const [isDark, route] = [useStore(theme) === "dark", useRoute()];
  const where = person?.folder ? fileName(person.folder) : [person?.who, person?.tenant].filter(Boolean).join(" · ");
  return (
    <header className="top-bar">
      <span className="brand">
        <Split aria-hidden />
        <span>Pointsman</span>
      </span>
      <nav className="grow" aria-label="Studio">
        {person &&
          sectionsFor(person).map(({ section, label }) => (
            <a key={label} href={linkTo({ section })} aria-current={section === sectionOf(person, route)}>
              {label}
            </a>
          ))}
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
  const section = useStore(soleRule) === undefined ? sectionOf(person, route) : undefined;
  return (
    <Fence key={`${place.owner} ${section ?? id}`}>
      {section ? (
        <Section name={section} place={place} route={route} />
      ) : id === undefined ? (
        <Home place={place} />
      ) : (
        <RulePage place={place} route={{ ...route, id }} />
      )}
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
