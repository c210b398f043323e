tracerec-inventory(5)

# NAME

tracerec-inventory - the boards that have names

# DESCRIPTION

_~/.config/tracerec/boards.json_, or the file that *TRACEREC_INVENTORY* names, is
JSON. Comments and trailing commas are accepted; an unknown key
is an error. When *tracerec board add* or *remove* rewrites a file that is more
than plain JSON, the old one is kept with _.bak_ after its name.

```
{
  "schema": "tracerec.inventory/1",
  "boards": [
    {"name": "imx8", "address": "root@192.168.7.2",
     "key": "~/.ssh/lab", "tags": ["arm64", "nightly"]}
  ]
}
```

# KEYS OF A BOARD

*name*
	Required. Letters, digits, dots, dashes and underscores. Letter
	case does not matter.

*address*
	Required. [_user_@]_host_[:_port_], an ssh_config alias, or a built-in
	name such as *adb:*_SERIAL_.

*tags*
	Words by which lab plans and *board list* choose boards.

*description*
	A note for people.

The other keys are the connection options of *tracerec-board*(1), with
underscores for dashes. A relative *key* or *ssh_config* starts at the folder of
the inventory. No key holds a password: *password_env* names an environment
variable that does.

# SEE ALSO

*tracerec-board*(1)
