/* Names that lprof uses too, for other things. */

int map_put = 1, status_message = 2, vm_measured = 3, guarded_vm_upvalue = 4, call_on_stack = 5;
