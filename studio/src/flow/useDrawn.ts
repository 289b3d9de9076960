import { useMemo, useRef } from "react";
import type { Bundle } from "../api/types";
import type { Place } from "../places/place";
import { type Load, useLoad } from "../ui/useLoad";
import { readCanvas, textOfFlow } from "./document";
import { type Drawn, drawnOf, type Survey, surveyOf } from "./drawn";

const PAUSE_BEFORE_SURVEY = 150;

/** A change shows at once, with the ports that were last known. It never waits for the server, which may be away. */
export function useDrawn(place: Place, bundle: Bundle): Load<Drawn> {
  const last = useRef<Survey>(undefined);
  const load = useLoad((signal) => surveyOf(bundle, signal), [bundle], last.current ? PAUSE_BEFORE_SURVEY : 0);
  last.current = load.value ?? last.current;
  const [survey, text] = [last.current, textOfFlow(bundle)];
  const value = useMemo(() => {
    const canvas = readCanvas(text) ?? (survey?.text === text ? survey.canvas : undefined);
    return survey && canvas && drawnOf(canvas, survey, place.titleOf);
  }, [place, survey, text]);
  return { ...load, value };
}
