package provider

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"
)

func TestOnlyCloudFormationsBucketForThisRegionIsAnswered(t *testing.T) {
	const bucket = "cloudformation-custom-resource-response-"
	for _, c := range []struct {
		region, origin string
		accepted       bool
	}{
		{"eu-west-1", "https://" + bucket + "euwest1.s3-eu-west-1.amazonaws.com", true},
		{"eu-west-1", "https://" + bucket + "euwest1.s3.eu-west-1.amazonaws.com", true},
		{"us-east-1", "https://" + bucket + "useast1.s3.amazonaws.com", true},
		{"cn-north-1", "https://" + bucket + "cnnorth1.s3.cn-north-1.amazonaws.com.cn", true},
		{"us-isob-east-1", "https://" + bucket + "usisobeast1.s3.us-isob-east-1.sc2s.sgov.gov", true},
		{"eu-west-1", "https://new.example", true},
		{"eu-west-1", "http://" + bucket + "euwest1.s3.amazonaws.com", false},
		{"eu-west-1", "https://" + bucket + "useast1.s3.amazonaws.com", false},
		{"eu-west-1", "https://" + bucket + "euwest1-mine.s3.amazonaws.com", false},
		{"eu-west-1", "https://" + bucket + "euwest1.s3.amazonaws.com.example", false},
		{"eu-west-1", "https://" + bucket + "euwest1.s3.amazonaws.com:8443", false},
		{"eu-west-1", "https://" + bucket + "euwest1.s3.amazonaws.com@other.example", false},
		{"eu-west-1", "https://bad host", false},
		{"eu-west-1", "", false},
	} {
		_, err := Settings{Region: c.region, ResponseOrigin: "https://new.example"}.parseResponseURL(c.origin + "/key?Signature=secret")
		if (err == nil) != c.accepted || strings.Contains(fmt.Sprint(err), "secret") {
			t.Errorf("%s in %s: %v", c.origin, c.region, err)
		}
	}
}

func TestAnEventIsStampedWithItsSigningTimeButNeverInTheFuture(t *testing.T) {
	now := time.Date(2026, 3, 1, 12, 0, 0, 5, time.UTC)
	earlier := time.Date(2026, 3, 1, 11, 59, 0, 0, time.UTC)
	for query, want := range map[string]time.Time{
		"X-Amz-Date=20260301T115900Z&X-Amz-Expires=7200":        earlier,
		fmt.Sprint("Expires=", earlier.Add(2*time.Hour).Unix()): earlier,
		"X-Amz-Date=20260301T120100Z":                           now,
		"Expires=-99999999999999":                               time.Unix(0, 0),
		"X-Amz-Date=yesterday":                                  now,
		"":                                                      now,
	} {
		if got := signedAt(&url.URL{RawQuery: query}, now); !got.Equal(want) {
			t.Errorf("%q: got %s, want %s", query, got, want)
		}
	}
}
