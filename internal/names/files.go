package names

import (
	"strconv"
	"strings"
)

// File names the nth file of cold state that a snapshot is the first to list.
func File(snapshot string, n int) string { return snapshot + "-" + strconv.Itoa(n) }

// FirstToList returns the snapshot that [File] was given.
func FirstToList(file string) (snapshot string) {
	return file[:max(strings.LastIndexByte(file, '-'), 0)]
}

// AllFiles matches the chunks of every shard's files.
func AllFiles(join string) string { return ObjectChunks(join, "file.>") }

// Files starts the subjects of all the chunks of a shard's files. No object is described for a file, so none shows.
func Files(join string, shard int) string {
	return ObjectChunks(join, "file."+strconv.Itoa(shard)+".")
}

// FileChunk is where the nth chunk of a shard's file is stored.
func FileChunk(join string, shard int, file string, n int) string {
	return Files(join, shard) + file + "." + strconv.Itoa(n)
}

// Objects matches the data and the description of every object, but no chunk of a file.
func Objects(join string) string { return "$O." + Bucket(join) + ".*.*" }
