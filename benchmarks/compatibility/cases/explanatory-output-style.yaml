cases:
  - name: start context sets the style
    told: You are in 'explanatory' output style mode
