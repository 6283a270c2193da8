package api

// MaxCatchUp lets a test make an hour pass.
var MaxCatchUp = &maxCatchUp
