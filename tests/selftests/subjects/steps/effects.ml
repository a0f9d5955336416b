(* SPDX-License-Identifier: GPL-2.0-or-later *)
(* A fiber's callers are those of whoever has resumed it last. *)
open Effect
open Effect.Deep

external mark : unit -> unit = "mark"
external in_c : unit -> unit = "in_c"

type _ Effect.t += Pause : unit Effect.t

let paused : (unit, unit) continuation option ref = ref None
let calls = ref 0 (* counting them keeps the others from being tail calls *)

let[@inline never] fiber () =
  in_c ();
  perform Pause;
  in_c ();
  incr calls

let[@inline never] handler (rest : (unit, unit) continuation) =
  paused := Some rest;
  in_c ();
  incr calls

let[@inline never] starter () =
  try_with fiber ()
    { effc = (fun (type a) (which : a Effect.t) ->
        match which with
        | Pause -> Some (handler : (a, unit) continuation -> unit)
        | _ -> None) };
  incr calls

let[@inline never] resumer () =
  continue (Option.get !paused) ();
  incr calls

let[@inline never] work () =
  starter ();
  resumer ();
  incr calls

let () =
  work ();
  mark ();
  work ();
  mark ()
