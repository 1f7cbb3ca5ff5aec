---
- name: Check that the hooks exist
  ansible.builtin.assert:
    that: __berth_hook_file is truthy
    fail_msg: >-
      {{ __berth_hook }}: there is no file '{{ __berth_hooks[__berth_hook] }}'.
      A relative path is looked for in {{ __berth_hook_folders | join(', then in ') }}
    quiet: true
  loop: "{{ __berth_hooks | dict2items | selectattr('value') | map(attribute='key') | list }}"
  loop_control:
    loop_var: __berth_hook
