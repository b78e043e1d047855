cases:
  - name: a guard reads the content of a write
    write: settings.js
    content: "const password = 'example-value-only';\n"
    expect: blocked
    creates: {settings.js: false}
