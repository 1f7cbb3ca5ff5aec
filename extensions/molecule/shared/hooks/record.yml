---
# Always a change, so that the idempotence step fails if a second run calls any hook.
- name: Append to the log
  ansible.builtin.shell: echo {{ call | quote }} >> {{ hook_log | quote }}
  changed_when: true
