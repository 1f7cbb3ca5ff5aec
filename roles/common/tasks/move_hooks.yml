---
# The role fails later, once it has run the hooks that are owed and the steps that bring service back.
- name: Run a move hook, and note if it fails
  block:
    - name: Run the hook
      ansible.builtin.import_tasks: ../../common/tasks/hooks.yml
  rescue:
    - name: Note that the hook failed
      ansible.builtin.set_fact:
        __berth_failed_hook: "{{ __berth_now.ticket }}"
