cases:
  - name: start context arrives whole, with its tags
    told: <EXTREMELY_IMPORTANT> You have superpowers.
