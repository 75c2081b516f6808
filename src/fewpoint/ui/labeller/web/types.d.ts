// What the server sends. `state.py` writes it.

export type Vector = [number, number, number];
export type Box = [Vector, Vector];
/** The half-space in which ax + by + cz + d >= 0. */
export type Plane = [number, number, number, number];

export interface ScanFacts {
  name: string;
  count: number;
  /** How many nodes have been read so far. */
  nodes: number;
  box: Box;
  /** Its outermost points, and the yaw that faces it. */
  outline: Vector[];
  yaw: number;
  /** The usual distance between points. */
  gap: number;
  /** What to add to the page's z to get a height. */
  datum: number;
  unit: string;
}

export interface ClassEntry {
  number: number;
  name: string;
  /** The standard name of a class that is known by its code. */
  meaning: string;
  colour: string;
  code: number | null;
  key: string;
  /** False for a class that is only in the starting prediction. */
  listed: boolean;
  chosen: boolean;
  labels: number;
  share: number | null;
  objects: boolean;
  hidden: boolean;
}

export interface Legend {
  note?: string;
  ramp?: string[];
  ticks?: string[];
  entries?: { value: number; name: string; colour: string }[];
  hidden?: number[];
}

export interface Question {
  serial: number;
  title: string;
  note: string;
  height: string;
  centre: Vector;
  /** The z of the lowest points near it. */
  floor: number;
  /** The z above which to cut, if something covers it. */
  ceiling: number | null;
  radius: number;
  /** From where it is best seen. */
  yaw: number;
  hasPrevious: boolean;
}

export interface State {
  version: number;
  scan: ScanFacts;
  /** These two change when the colours, or the pins, must be fetched again. */
  colouring: number;
  pins: string;
  classes: ClassEntry[];
  standard: [code: number, name: string][];
  keys: string[];
  looks: { model: string[]; scan: string[]; fields: [look: string, name: string][] };
  look: string;
  legend: Legend;
  showsLabels: boolean;
  hidesSome: boolean;
  /** The cut over the ground: its slider's place, and its height in words. */
  headroom: [share: number, text: string];
  canUndo: boolean;
  canRedo: boolean;
  canKeep: boolean;
  marking: boolean;
  selection: { title: string; facts: string[]; at: Vector; isolated: boolean } | null;
  asking: "suggestion" | "audit" | "place" | null;
  question: Question | null;
  places: number;
  audited: string;
  focus: [serial: number, box: Box];
  notice: [serial: number, text: string, isError: boolean];
  prompt: string;
  saved: string;
  prediction: [state: "busy" | "failed" | "done", text: string];
  export: [state: "none" | "busy" | "stale" | "done", text: string];
}
