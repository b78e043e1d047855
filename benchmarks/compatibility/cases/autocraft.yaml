cases:
  - name: the skill gets its argument
    command: autocraft specs/checkout.md
    told: "`specs/checkout.md` is a local spec path"
