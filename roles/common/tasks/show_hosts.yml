---
- name: Show where the hosts stand
  ansible.builtin.debug:
    msg: >-
      {{ __berth_result.hosts | map(attribute='name')
         | zip(__berth_result.hosts | map(attribute='state') | map('replace', '_', ' ')) | map('join', ' is ') | list }}
