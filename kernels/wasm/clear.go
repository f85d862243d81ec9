package wasm

// ClearCache deletes the compiled modules in a folder, but for those being loaded.
func ClearCache(dir string) { evict(dir, "", 0) }
