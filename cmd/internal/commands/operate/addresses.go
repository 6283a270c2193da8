package operate

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"os"
	"strconv"
	"strings"
)

// url names a listener that is bound to every interface by the given host.
func (c *serveCommand) url(listener net.Listener, everywhere string) string {
	bound := listener.Addr().(*net.TCPAddr)
	host, _, _ := net.SplitHostPort(c.HTTP) // it has been listened on
	if bound.IP.IsUnspecified() {
		host = everywhere
	}
	return c.scheme() + net.JoinHostPort(host, strconv.Itoa(bound.Port))
}

func (c *serveCommand) scheme() string {
	if c.TLSCert != "" {
		return "https://"
	}
	return "http://"
}

func (c *serveCommand) advertisedURL(listener net.Listener) (string, error) {
	given := c.AdvertiseHTTP
	if given == "" {
		host, err := os.Hostname()
		return c.url(listener, host), err
	}
	if !strings.Contains(given, "://") {
		given = c.scheme() + given
	}
	if parsed, err := url.Parse(given); err != nil || parsed.Host == "" || parsed.User != nil || len(given) > 512 {
		return "", errors.New("--advertise-http is not a URL such as http://10.0.0.1:7400")
	}
	return given, nil
}

func parseNetworks(texts []string) ([]netip.Prefix, error) {
	var networks []netip.Prefix
	for _, text := range texts {
		text = strings.TrimSpace(text)
		if address, err := netip.ParseAddr(text); err == nil {
			text = netip.PrefixFrom(address, address.BitLen()).String()
		}
		network, err := netip.ParsePrefix(text)
		if err != nil {
			return nil, fmt.Errorf("--trusted-proxies: %q is neither an address nor a network such as 10.0.0.0/24", text)
		}
		networks = append(networks, network.Masked())
	}
	return networks, nil
}
