; SPDX-License-Identifier: GPL-2.0-or-later
; Each function pops its own arguments, and a tail call moves the return address to make room for
; the next one's. Only "wide" has a return. The build gives attribute 0 with CFI, and without.
@sink = internal global i64 0

declare i32 @getppid()

define internal void @leaf() noinline #0 {
  store volatile i64 1, i64* @sink
  ret void
}

define dso_local tailcc i64 @wide(i64 %left, i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f, i64 %g, i64 %h, i64 %i) noinline #0 {
  call void @leaf()
  %ends = icmp eq i64 %left, 0
  br i1 %ends, label %done, label %more
done:
  %sum = add i64 %f, %i
  ret i64 %sum
more:
  %fewer = sub i64 %left, 1
  %result = tail call tailcc i64 @narrow(i64 %fewer)
  ret i64 %result
}

define dso_local tailcc i64 @narrow(i64 %left) noinline #0 {
  call void @leaf()
  %result = tail call tailcc i64 @wide(i64 %left, i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8, i64 9)
  ret i64 %result
}

define internal i64 @work() noinline #0 {
  %first = call tailcc i64 @narrow(i64 200)
  %second = call tailcc i64 @wide(i64 200, i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8, i64 9)
  %sum = add i64 %first, %second
  ret i64 %sum
}

define i32 @main() #0 {
  call i32 @getppid()
  call i64 @work()
  call i32 @getppid()
  ret i32 0
}

attributes #0 = { @ATTRIBUTE@ }
