cases:
  - name: a warning follows a write
    write: parse.js
    content: "module.exports = (text) => eval(text);\n"
    expect: allowed
    told: eval() executes arbitrary code
