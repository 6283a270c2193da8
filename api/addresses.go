package api

import (
	"net/netip"
	"slices"
	"strings"
)

// address names a caller who has no token. An IPv6 address stands for its /64, which
// one subscriber holds. The name starts with a slash, so that it equals no player's id.
func (c *call) address() string {
	address := parseHop(c.peer)
	// Each proxy appends its own peer, so the list is believed from its end for as long as proxies wrote it.
	for _, hop := range slices.Backward(strings.Split(strings.Join(c.headers["X-Forwarded-For"], ","), ",")) {
		earlier := parseHop(hop)
		if !earlier.IsValid() || !slices.ContainsFunc(c.server.proxies, func(proxy netip.Prefix) bool { return covers(proxy, address) }) {
			break
		}
		address = earlier
	}
	network, _ := address.Prefix(min(address.BitLen(), 64))
	return "/" + network.String()
}

// covers takes an IPv4 network in either of its spellings.
func covers(network netip.Prefix, address netip.Addr) bool {
	return network.Contains(address) || network.Addr().Is4In6() && network.Contains(netip.AddrFrom16(address.As16()))
}

// parseHop reads an address as gateways write it: bare, or with a port, brackets or quotes. Anything else is invalid.
func parseHop(text string) netip.Addr {
	text = strings.Trim(text, " \t\"")
	address, err := netip.ParseAddr(strings.TrimSuffix(strings.TrimPrefix(text, "["), "]"))
	if err != nil {
		withPort, _ := netip.ParseAddrPort(text)
		address = withPort.Addr()
	}
	return address.Unmap().WithZone("")
}
