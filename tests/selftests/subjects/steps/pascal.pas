{ SPDX-License-Identifier: GPL-2.0-or-later }
{ Free Pascal has entry code of its own, and only .debug_frame. }
program Pascal;

uses BaseUnix;

function Digits(Number: Integer): AnsiString;
begin
  Str(Number, Digits);
  if Number > 0 then
    Digits := Digits(Number - 1) + Digits;
end;

var
  Pass: Integer;

begin
  for Pass := 1 to 2 do
  begin
    if Length(Digits(30)) = 0 then
      Halt(1);
    FpGetppid;
  end;
end.
