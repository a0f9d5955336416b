(* SPDX-License-Identifier: GPL-2.0-or-later *)
(* OCaml runs on stacks of its own, and switches to the system's for C and for its collector. *)
external mark : unit -> unit = "mark"
external in_c : unit -> unit = "in_c"
external call_back : (unit -> unit) -> unit = "call_back"
external many : int -> int -> int -> int -> int -> int -> int -> int -> int = "unused" "many"

let[@inline never] rec descend depth =
  if depth = 0 then in_c () else ignore (Sys.opaque_identity (ref (descend (depth - 1))))

let[@inline never] work () =
  for round = 1 to 20 do
    descend 5;
    call_back (fun () -> descend 2);
    ignore (many round 2 3 4 5 6 7 8);
    ignore (Sys.opaque_identity (List.init 3 string_of_int));
    try call_back (fun () -> ()); if round > 0 then raise_notrace Exit with Exit -> ()
  done

let () =
  work ();
  mark ();
  work ();
  mark ()
