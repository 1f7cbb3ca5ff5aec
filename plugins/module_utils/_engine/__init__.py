"""Fleet in, Plan out. Standard library only: no I/O, no clock, no Ansible and no provider's name."""
