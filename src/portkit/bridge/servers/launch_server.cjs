// Starts a server whose settings have variables that its client cannot expand. launch_server.py does the same.
//
// Usage: launch_server.cjs [data=PLUGIN] [cwd=DIRECTORY] [env=NAME=VALUE]... -- PROGRAM [ARGUMENT]...
//
// In each value, `{portkit:NAME}` or `{portkit:NAME:-DEFAULT}` is a variable, and `{portkit:}` is the text `{portkit:`.
const { spawn } = require("node:child_process")
const fs = require("node:fs")
const os = require("node:os")
const path = require("node:path")

const IS_WINDOWS = process.platform === "win32"
const REFERENCE = /\{portkit:(\w*)(?::-([^}]*))?\}/g

// Windows ignores the case of a variable's name, and spells PATH as `Path`.
const normalizeName = (name) => (IS_WINDOWS ? name.toUpperCase() : name)

const expandReferences = (text, variables) =>
  text.replace(REFERENCE, (_, name, defaultValue) => (name ? variables[normalizeName(name)] || defaultValue || "" : "{portkit:"))

const splitAssignment = (text) => text.split(/=(.*)/s)

// A doubled quote is literal for the final program, and keeps the rest of `word` quoted for cmd.exe.
const quoteBatchWord = (word) => `"${word.replace(/(\\+)(?="|$)/g, "$1$1").replaceAll('"', '""')}"`

function isExecutable(file) {
  const stats = fs.existsSync(file) && fs.statSync(file)
  return stats && stats.isFile() && (IS_WINDOWS || stats.mode & 0o111)
}

function findProgram(name) {
  const directories = path.basename(name) === name ? (process.env.PATH ?? "").split(path.delimiter).filter(Boolean) : ["."]
  const suffixes = IS_WINDOWS && !/\.(exe|cmd|bat)$/i.test(name) ? [".exe", ".cmd", ".bat"] : [""]
  return directories.flatMap((directory) => suffixes.map((suffix) => path.resolve(directory, name + suffix))).find(isExecutable)
}

function spawnBatchFile(words) {
  // cmd.exe expands `%` even between quotes, but does not expand the value of a variable again.
  const entries = words.map((word, index) => [`PORTKIT_WORD_${index}`, quoteBatchWord(word)])
  const env = { ...process.env, ...Object.fromEntries(entries) }
  return spawn(entries.map(([name]) => `%${name}%`).join(" "), { shell: true, stdio: "inherit", env })
}

function startProgram([name, ...args]) {
  const program = findProgram(name)
  if (!program) {
    console.error(`portkit: cannot start ${name}: it was not found`)
    process.exit(1)
  }
  if (!IS_WINDOWS) process.execve?.(program, [program, ...args], { ...process.env }) // Node.js 22.15 and later
  const child = IS_WINDOWS && /\.(cmd|bat)$/i.test(program) ? spawnBatchFile([program, ...args]) : spawn(program, args, { stdio: "inherit" })
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => child.kill(signal))
  child.on("exit", (status) => process.exit(status ?? 1))
}

function main(args) {
  const separatorIndex = args.indexOf("--")
  const environment = Object.fromEntries(Object.entries(process.env).map(([name, value]) => [normalizeName(name), value]))
  const variables = { HOME: os.homedir(), ...environment, CLAUDE_PLUGIN_ROOT: path.dirname(__dirname), CLAUDE_PROJECT_DIR: process.cwd() }
  for (const [key, value] of args.slice(0, separatorIndex).map(splitAssignment)) {
    if (key === "data") {
      variables.CLAUDE_PLUGIN_DATA = path.join(variables.HOME, ".portkit", "data", value)
      fs.mkdirSync(variables.CLAUDE_PLUGIN_DATA, { recursive: true })
    } else if (key === "cwd") {
      process.chdir(expandReferences(value, variables))
      process.env.PWD = process.cwd()
    } else {
      const [name, text] = splitAssignment(value)
      process.env[name] = expandReferences(text, variables)
    }
  }
  startProgram(args.slice(separatorIndex + 1).map((word) => expandReferences(word, variables)))
}

main(process.argv.slice(2))
