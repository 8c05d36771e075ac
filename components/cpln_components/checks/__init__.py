"""Whether objects are valid together, and whether they walk into one of the platform's traps.

A trap is something that Control Plane accepts, and that then does not work as it seems to. `validate`, the
preview and `audit` all run the same checks.

Nothing here reads a file or calls an API. A caller wraps each object in an `ObjectView` and declares it in an
`Inventory`. It adds what it has learnt from Control Plane, and gives each view to `catalog.faults_of`.

A value may be unknown, because a preview cannot tell it yet or because nobody could be asked for the object.
The helpers here give None for such a value, and a check reports nothing that rests on one.
"""
