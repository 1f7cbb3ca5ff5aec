---
# The path travels in the loop's item: to find a file that a hook imports, older versions of ansible-core
# template this task's path again, without facts or inventory variables.
- name: Give Berth's modules the role's connection
  module_defaults:
    group/berth.placement.all: "{{ __berth_site }}"
  block:
    - name: "{{ __berth_now.title }}"
      ansible.builtin.include_tasks: "{{ __berth_call.file }}"
      loop: "{{ __berth_now.calls if 'calls' in __berth_now else __berth_run.calls }}"
      loop_control:
        loop_var: __berth_call
        label: "{{ __berth_call.label }}"
      vars:
        berth_vm: "{{ __berth_call.vm }}"
        berth_host: "{{ __berth_call.host }}"
        berth_host_name: "{{ __berth_call.host_name }}"
        __berth_own_play: false
