# The reference filesystem server, @modelcontextprotocol/server-filesystem.
agent: files

tools:
  "read_*": { effect: read, path: [path, paths] }
  "list_*": { effect: read, path: [path] }
  directory_tree: { effect: read, path: [path] }
  search_files: { effect: read, path: [path] }
  get_file_info: { effect: read, path: [path] }

  create_directory: { effect: write, path: [path] }
  edit_file: { effect: write, path: [path] }
  write_file: { effect: write, path: [path] }
  move_file: { effect: write, path: [source, destination] }

rules:
  # Whatever is in `public` is published, so the owner sees it first.
  - id: publishing
    ask: [write_file, edit_file, move_file]
    when: "paths.exists(p, (p + '/').contains('/public/'))"
