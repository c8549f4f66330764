package dicom

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const cleanTable = "Slide,PatientID,PatientName,AccessionNumber,PatientBirthDate,PatientSex\na.svs,007,Núñez^Ana,S26-1,19801231,F\n"

func TestATableReadsAsASpreadsheetSavesIt(t *testing.T) {
	want, err := ParseTable([]byte(cleanTable))
	if err != nil || len(want.Rows) != 1 || want.Rows[0].values[patientID] != "007" {
		t.Fatalf("%+v, %v", want, err)
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(cleanTable, ",", "\t"))
	for _, text := range []string{
		utf16, strings.Replace(cleanTable, "19801231", "12/31/1980", 1), strings.Replace(cleanTable, "19801231", "31.12.1980 0:00", 1),
		"\ufeffsep=;\r\nCases, March\r\n\r\n" + strings.NewReplacer(",", ";", "\n", ";;\r\n").Replace(cleanTable) + ";;;\r\n",
		strings.ReplaceAll(cleanTable, "\n", "\r"),
		"sex, DATE OF BIRTH, accession #, Notes, Patient's Name, patient_id, File name\n" +
			"female, 1980-12-31 00:00:00, S26-1\u00a0, \"two\nlines\", \"Nu\u0301ñez, Ana\", \"=\"\"007\"\"\", a.svs\u200b",
	} {
		if got, err := ParseTable([]byte(text)); err != nil || len(got.Rows) != 1 || got.Rows[0].Slide != "a.svs" || !got.Rows[0].Same(&want.Rows[0]) {
			t.Errorf("%q gives %+v, %v", text, got, err)
		}
	}
}

func TestADoubtfulTableIsRefusedWithItsCause(t *testing.T) {
	for _, c := range []struct{ old, new, cause string }{
		{"007", "1.23E+11", "changed by a spreadsheet"}, {"19801231", "01/02/1980", "1980-12-31"}, {"ñ", "\xf1", "CSV UTF-8"},
		{"S26-1", strings.Repeat("1", 17), "16 characters"}, {"^", ", ", "line 2"}, {"a.svs", "", "names no slide"},
		{"Slide", "Picture", "no row has the heading"}, {"PatientSex", "MRN", "mean the same"}, {"007", `0\7`, "backslash"},
	} {
		if _, err := ParseTable([]byte(strings.Replace(cleanTable, c.old, c.new, 1))); err == nil || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("with %q: got %v, want %q", c.new, err, c.cause)
		}
	}
}

// FuzzTable holds that any row gives attributes that can be read back.
func FuzzTable(f *testing.F) {
	f.Add([]byte(cleanTable))
	f.Fuzz(func(t *testing.T, data []byte) {
		table, err := ParseTable(data)
		for i := 0; err == nil && i < len(table.Rows); i++ {
			attributes, err := table.Rows[i].Apply(nil)
			if d, _ := parseAttributes(attributes); err != nil || d.text(patientID, 0) != table.Rows[i].values[patientID] {
				t.Errorf("%+v gives %q, %v", table.Rows[i], attributes, err)
			}
		}
	})
}

func TestTextInTheTissueImageStopsDeidentification(t *testing.T) {
	for _, flag := range []tag{burnedInAnnotation, labelInImage} {
		if _, err := Deidentify(dataset{flag: text("CS", "YES")}.encode(nil)); err == nil {
			t.Errorf("%08x is ignored", flag)
		}
	}
}

func TestTextInAKeptAttributeIsDropped(t *testing.T) {
	d := dataset{focusMethod: text("CS", "DOE"), seriesNumber: text("IS", "DOE"), rows: text("LO", "DOE"), lossyRatio: text("DS", "1.5", "DOE")}
	if safe := d.safe(); len(safe) > 0 {
		t.Errorf("kept %v", safe)
	}
}
