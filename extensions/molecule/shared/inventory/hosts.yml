---
# The scenarios run on the implicit localhost, which gets group_vars/all too.
all:
  hosts: {}
