// A picture of a flow that she can move about in, and in the editor can change.

import { Maximize, ZoomIn, ZoomOut } from "lucide-react";
import { memo, type ReactNode, useEffect, useLayoutEffect, useMemo, useState, useSyncExternalStore } from "react";
import { Store } from "../store";
import { Camera } from "./camera";
import { begin, dataAround, type Editing, type Gesture, NOTHING, only, type Selection } from "./gestures";
import { KindIcon } from "./icons";
import { pathsOf } from "./paths";
import { type Arrow, areaOf, type Box, boundsOf, type Picture, titled } from "./picture";
import { Sketch } from "./Sketch";

const ZOOM_STEP = 1.25;
/** A large flow opens at its start, where it can be read, and not as a whole. */
const READABLE = { alone: 0.6, inline: 0.45 };
const SECONDS_PER_TURN = 0.18;
const MOST_TURNS = 12;

const BoxView = memo(
  ({ box, isSelected }: { box: Box; isSelected: boolean }): ReactNode => {
    const plain = box.outlets.find(({ title }) => !title);
    const looks = ["box", box.note?.look, box.isFaint && "faint", isSelected && "selected"];
    return (
      <div className={looks.filter(Boolean).join(" ")} data-box={box.id} style={{ left: box.x, top: box.y }}>
        <button type="button" className="head" aria-pressed={isSelected} title={`${box.title}\n${box.caption}`}>
          <KindIcon kind={box.kind} />
          <span>
            <strong>{box.title}</strong>
            {box.caption !== box.title && <small>{box.caption}</small>}
          </span>
          {box.note?.text && <em>{box.note.text}</em>}
        </button>
        {plain && <i className="outlet plain" data-outlet={plain.key} />}
        {titled(box).map(({ key, title, isWrong }) => (
          <div key={key} className={isWrong ? "outlet wrong" : "outlet"} data-outlet={key}>
            <span>{title}</span>
          </div>
        ))}
      </div>
    );
  },
  (old, now) => old.isSelected === now.isSelected && JSON.stringify(old.box) === JSON.stringify(now.box),
);

const ArrowView = memo(({ id, path, look, turn }: { id: string; path: string; look: string; turn?: number }) => (
  <g data-arrow={id} className={look}>
    <path className="reach" d={path} />
    <path d={path} style={turn ? { animationDelay: `${Math.min(turn, MOST_TURNS) * SECONDS_PER_TURN}s` } : undefined} />
  </g>
));

interface Props {
  label: string;
  picture: Picture;
  selection?: Selection;
  onSelect?(selection: Selection): void;
  editing?: Editing;
  camera?: Camera;
  /** Whether it is one part of a page that scrolls, so that the wheel is left to the page. */
  isInline?: boolean;
}

export function Graph({
  label,
  picture,
  selection = NOTHING,
  onSelect,
  editing,
  isInline,
  ...given
}: Props): ReactNode {
  const [{ camera, gesture }] = useState(() => ({
    camera: given.camera ?? new Camera(),
    gesture: new Store<Gesture>({}),
  }));
  const boxes = useMemo(() => new Map(picture.boxes.map((box) => [box.id, box])), [picture]);
  const paths = useMemo(() => pathsOf(picture), [picture]);
  const moving = useSyncExternalStore(gesture.follow, () => gesture.get().moving?.ids);
  const isSketching = useSyncExternalStore(gesture.follow, () => Object.keys(gesture.get()).length > 0);
  const isLifted = ({ from, to }: Arrow): boolean => !!moving && (moving.has(from) || moving.has(to));
  const select = (own: Selection): void => onSelect?.(own);

  useLayoutEffect(() => {
    const start = picture.boxes.find(({ kind }) => kind === "start") ?? picture.boxes[0];
    const follow = (): void =>
      void (camera.isHers || camera.fit(boundsOf(picture.boxes), start, READABLE[isInline ? "inline" : "alone"]));
    const observer = new ResizeObserver(follow);
    if (camera.frame) observer.observe(camera.frame);
    follow();
    return () => observer.disconnect();
  }, [camera, picture, isInline]);

  useEffect(() => {
    const onWheel = (event: WheelEvent): void => {
      const isZoom = event.ctrlKey || event.metaKey;
      if (!isZoom && isInline) return;
      event.preventDefault();
      if (isZoom) camera.zoomBy(ZOOM_STEP ** Math.max(-1, Math.min(1, -event.deltaY / 40)), camera.under(event));
      else camera.pan(-event.deltaX, -event.deltaY);
    };
    const { frame } = camera;
    frame?.addEventListener("wheel", onWheel, { passive: false });
    return () => frame?.removeEventListener("wheel", onWheel);
  }, [camera, isInline]);

  const boxAt = (target: EventTarget): Box | undefined => boxes.get(dataAround(target, "box") ?? "\0");
  return (
    // biome-ignore lint/a11y/useKeyWithClickEvents: The click comes from a box's button, which the keyboard presses too.
    <section
      ref={(element) => void Object.assign(camera, { frame: element })}
      className={["graph", editing && "editable", isInline && "inline"].filter(Boolean).join(" ")}
      aria-label={label}
      tabIndex={-1}
      onPointerDown={(event) => begin(event, { picture, camera, gesture, selection, select, editing })}
      onClick={({ target, detail }) => {
        const box = boxAt(target);
        if (box && detail === 0) select(only(box.id));
      }}
      onFocus={({ target }) => {
        const box = boxAt(target);
        if (box && target.matches(":focus-visible")) camera.reveal(areaOf(box));
      }}
    >
      <div ref={(element) => void Object.assign(camera, { world: element })} className="world">
        <svg role="presentation">
          {picture.arrows.map((arrow) => (
            <ArrowView
              key={arrow.id}
              id={arrow.id}
              turn={arrow.turn}
              path={isLifted(arrow) ? "" : (paths.get(arrow.id) ?? "")}
              look={
                arrow.id === selection.arrow || (editing && selection.boxes.has(arrow.from))
                  ? "selected"
                  : (arrow.look ?? "")
              }
            />
          ))}
        </svg>
        {picture.boxes.map((box) => (
          <BoxView
            key={box.id}
            box={moving?.has(box.id) ? { ...box, note: { look: "left", text: "" } } : box}
            isSelected={selection.boxes.has(box.id)}
          />
        ))}
      </div>
      {isSketching && (
        <Sketch gesture={gesture} camera={camera} boxes={boxes} arrows={picture.arrows.filter(isLifted)} />
      )}
      <div className="zooms" data-aside>
        <button type="button" className="quiet icon" aria-label="Zoom in" onClick={() => camera.zoomBy(ZOOM_STEP)}>
          <ZoomIn aria-hidden />
        </button>
        <button type="button" className="quiet icon" aria-label="Zoom out" onClick={() => camera.zoomBy(1 / ZOOM_STEP)}>
          <ZoomOut aria-hidden />
        </button>
        <button
          type="button"
          className="quiet icon"
          aria-label="Show all of it"
          onClick={() => {
            camera.isHers = true;
            camera.fit(boundsOf(picture.boxes));
          }}
        >
          <Maximize aria-hidden />
        </button>
      </div>
    </section>
  );
}
