---
- name: Show where the hosts stand
  berth.placement._tell:
    text: >-
      {{ __berth_result.hosts | map(attribute='name')
         | zip(__berth_result.hosts | map(attribute='state') | map('replace', '_', ' ')) | map('join', ' is ') | list }}
