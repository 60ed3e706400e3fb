# Sourced by the other scripts here, from the repository's root.

# files PATHSPEC...: the project's files that match, committed or not, one a line.
files() {
  local file
  git ls-files --cached --others --exclude-standard -- "$@" | while read -r file; do
    [[ ! -f $file ]] || echo "$file"
  done
}

# stylua is among these, since conda-forge's build of it parses only Lua 5.1.
node_tools=scripts/lint/node_modules/.bin

git rev-parse --git-dir >/dev/null || exit
mapfile -t c_files < <(files '*.c' '*.h')
mapfile -t lua_files < <(files '*.lua' '*.rockspec' cli/lprof.in .busted .luacheckrc)
