package api

// CatchUpHorizon lets a test make an hour pass.
var CatchUpHorizon = &catchUpHorizon
