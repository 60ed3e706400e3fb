/* The walkers again, with every read held to the scratch state's blocks. The check at load runs
 * these, so it tests the very code that will read the host, and a wrong layout cannot crash it.
 * Include this before any other header of core/vm. */
#pragma once

#include "core/vm/probe/scratch.h"

#define VM_LOCATE scratch_guard

#define vm_field_named guarded_vm_field_named
#define vm_upvalue guarded_vm_upvalue
#define vm_chunk_name_is_path guarded_vm_chunk_name_is_path
#define vm_proto_source guarded_vm_proto_source
#define vm_upvalue_name guarded_vm_upvalue_name
#define vm_local_name guarded_vm_local_name
#define vm_proto_is_method guarded_vm_proto_is_method
#define vm_each_definition guarded_vm_each_definition
#define vm_proto_may_contain guarded_vm_proto_may_contain
#define vm_call_name guarded_vm_call_name
#define vm_call_starts_local guarded_vm_call_starts_local
#define vm_accessed_field guarded_vm_accessed_field
#define vm_each_field_name guarded_vm_each_field_name
#define vm_readable guarded_vm_readable
#define vm_next_frame guarded_vm_next_frame
#define vm_receivers_metatable guarded_vm_receivers_metatable
#define vm_runs_plain_builtin guarded_vm_runs_plain_builtin
#define vm_top_operands guarded_vm_top_operands
#define vm_collector_on_stack guarded_vm_collector_on_stack
#define vm_is_finalizing guarded_vm_is_finalizing
#define vm_closing guarded_vm_closing
#define vm_object_lists guarded_vm_object_lists
#define vm_each_unlisted_upvalue guarded_vm_each_unlisted_upvalue
#define vm_some_string guarded_vm_some_string
#define vm_heap_bytes guarded_vm_heap_bytes
#define vm_scan_upvalue guarded_vm_scan_upvalue
#define vm_scan_object guarded_vm_scan_object
#define vm_scan_roots guarded_vm_scan_roots
#define scan_weakness guarded_scan_weakness
#define scan_entry guarded_scan_entry
#define scan_thread guarded_scan_thread
#define short_string_field guarded_short_string_field
