package provider

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// urlLife is how long CloudFormation's presigned URLs last.
const urlLife = 2 * time.Hour

// regionDomains are the partitions whose domain is not amazonaws.com, by their Regions' prefix.
var regionDomains = map[string]string{
	"cn-": "amazonaws.com.cn", "eusc-": "amazonaws.eu",
	"us-iso-": "c2s.ic.gov", "us-isob-": "sc2s.sgov.gov", "eu-isoe-": "cloud.adc-e.uk", "us-isof-": "csp.hci.ic.gov",
}

// responseOrigins name CloudFormation's bucket exactly: anyone can register one with the same prefix.
func (s Settings) responseOrigins() []string {
	domain := "amazonaws.com"
	for prefix, other := range regionDomains {
		if strings.HasPrefix(s.Region, prefix) {
			domain = other
		}
	}
	bucket := "https://cloudformation-custom-resource-response-" + strings.ReplaceAll(s.Region, "-", "")
	return []string{
		bucket + ".s3." + domain, bucket + ".s3." + s.Region + "." + domain, bucket + ".s3-" + s.Region + "." + domain,
		bucket + ".s3.dualstack." + s.Region + "." + domain, s.ResponseOrigin,
	}
}

// parseResponseURL keeps the URL out of its error: whoever holds it can answer for us.
func (s Settings) parseResponseURL(raw string) (*url.URL, error) {
	parsed, err := url.Parse(raw)
	if err != nil || parsed.Host == "" || parsed.User != nil {
		return nil, errors.New("the event's ResponseURL is not a plain URL")
	}
	if origin := parsed.Scheme + "://" + parsed.Host; !slices.Contains(s.responseOrigins(), origin) {
		return nil, fmt.Errorf("the event's ResponseURL is at %.200s, which is not CloudFormation's bucket for %s. "+
			"If CloudFormation did send it, set the provider's ResponseOrigin parameter to that", origin, s.Region)
	}
	return parsed, nil
}

// signedAt orders a resource's events: unlike its arrival, it is the same for every delivery.
func signedAt(responseURL *url.URL, now time.Time) time.Time {
	query := responseURL.Query()
	at, err := time.Parse("20060102T150405Z", query.Get("X-Amz-Date"))
	if err != nil {
		var expires int64
		expires, err = strconv.ParseInt(query.Get("Expires"), 10, 64)
		at = time.Unix(expires, 0).Add(-urlLife)
	}
	if err != nil || at.After(now) {
		return now.UTC()
	}
	return time.Unix(max(at.Unix(), 0), 0).UTC() // the ledger cannot store a negative year
}
