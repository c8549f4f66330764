package dicom

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	utf "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"
)

// A Table gives slides their identifiers.
type Table struct {
	Rows    []Row
	Ignored []string // the headings of columns that stand for no attribute
}

// A Row is one slide's.
type Row struct {
	Line   int
	Slide  string // its name or path
	values map[tag]string
}

// slideColumn stands among the tags for the column that names the slide.
const slideColumn tag = 1

// headings are in lower case, and have only letters.
var headings = map[string]tag{
	"slide": slideColumn, "file": slideColumn, "filename": slideColumn, "path": slideColumn,
	"patientid": patientID, "patient": patientID, "mrn": patientID, "issuerofpatientid": patientIssuer,
	"patientname": patientName, "patientsname": patientName, "patientsex": patientSex, "patientssex": patientSex, "sex": patientSex,
	"patientbirthdate": birthDate, "patientsbirthdate": birthDate, "birthdate": birthDate, "dateofbirth": birthDate,
	"accessionnumber": accessionNumber, "accession": accessionNumber,
	"containeridentifier": containerID, "containerid": containerID, "container": containerID,
	"specimenidentifier": specimenID, "specimenid": specimenID, "specimen": specimenID,
	"studyid": studyID, "studydate": studyDate, "studyinstanceuid": studyUID,
}

var (
	// mangledNumber is what a spreadsheet makes of a long identifier, or of a formula that failed.
	mangledNumber = regexp.MustCompile(`^([0-9][.,][0-9]+[eE]\+[0-9]+|#[A-Z/0]+[!?]?|#+)$`)
	timeOfDay     = regexp.MustCompile(`[ T][0-9]+:[0-9:.]+(Z| [AP]M)?$`)
	uidText       = regexp.MustCompile(`^[0-9]+(\.[0-9]+)+$`)
)

func heading(cell string) tag {
	return headings[strings.Map(func(r rune) rune {
		if !unicode.IsLetter(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, cell)]
}

// tidy drops what is invisible in a spreadsheet's cell, and straightens apostrophes.
func tidy(cell string) string {
	cell = strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Cf, r) {
			return -1
		} else if r == '’' {
			return '\''
		}
		return r
	}, cell)
	if quoted, ok := strings.CutPrefix(strings.TrimSpace(cell), `="`); ok { // how exports protect leading zeros
		cell = strings.TrimSuffix(quoted, `"`)
	}
	return norm.NFC.String(strings.Join(strings.Fields(cell), " "))
}

// ParseTable reads text whose cells are separated by commas, semicolons or tabs. It passes over
// whatever comes before the row of headings, and over empty rows.
func ParseTable(data []byte) (*Table, error) {
	data, _, err := transform.Bytes(utf.BOMOverride(encoding.UTF8Validator), data)
	if err != nil || bytes.IndexByte(data, 0) >= 0 {
		return nil, errors.New(`it is not UTF-8 text: save it as "CSV UTF-8"`)
	}
	data = bytes.ReplaceAll(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	for _, separator := range ",;\t" {
		reader := csv.NewReader(bytes.NewReader(data))
		reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = separator, -1, separator != '\t'
		for cells, err := reader.Read(); !errors.Is(err, io.EOF); cells, err = reader.Read() {
			var columns []tag
			for _, cell := range cells {
				columns = append(columns, heading(cell))
			}
			if slices.Contains(columns, slideColumn) && slices.Max(columns) > slideColumn {
				return readRows(reader, cells, columns)
			}
		}
	}
	return nil, errors.New("no row has the heading Slide and another such as PatientID, AccessionNumber or ContainerIdentifier")
}

func readRows(reader *csv.Reader, names []string, columns []tag) (*Table, error) {
	t := new(Table)
	for i, column := range columns {
		if first := slices.Index(columns, column); column != 0 && first < i {
			return nil, fmt.Errorf("the columns %q and %q mean the same", names[first], names[i])
		} else if column == 0 && tidy(names[i]) != "" {
			t.Ignored = append(t.Ignored, tidy(names[i]))
		}
	}
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return t, nil
		} else if err != nil {
			return nil, err
		}
		line, _ := reader.FieldPos(0)
		row := Row{Line: line, values: map[tag]string{}}
		for i, cell := range cells {
			switch cell = tidy(cell); {
			case cell == "":
			case i >= len(columns):
				return nil, fmt.Errorf("line %d has more cells than there are headings: put quotes around one that holds a %q", line, reader.Comma)
			case columns[i] == slideColumn:
				row.Slide = cell
			case columns[i] != 0:
				if row.values[columns[i]], err = parseValue(columns[i], cell); err != nil {
					return nil, fmt.Errorf("line %d: the %s %q %w", line, tidy(names[i]), cell, err)
				}
			}
		}
		if len(row.values) > 0 && row.Slide == "" {
			return nil, fmt.Errorf("line %d names no slide", line)
		} else if len(row.values) > 0 {
			t.Rows = append(t.Rows, row)
		}
	}
}

// parseValue returns a cell as DICOM writes it.
func parseValue(t tag, cell string) (string, error) {
	limit := map[string]int{"SH": 16}[t.vr()]
	if limit == 0 {
		limit = 64
	}
	switch {
	case mangledNumber.MatchString(cell):
		return "", errors.New("was changed by a spreadsheet: format the column as text, and enter it again")
	case t.vr() == "DA":
		return parseDate(cell)
	case t == patientSex:
		if word := strings.ToUpper(cell); slices.Contains([]string{"M", "F", "O", "MALE", "FEMALE", "OTHER"}, word) {
			return word[:1], nil
		}
		return "", errors.New("is not M, F or O")
	case t.vr() == "UI" && !uidText.MatchString(cell):
		return "", errors.New("is not a UID, which has only digits and dots")
	case utf8.RuneCountInString(cell) > limit:
		return "", fmt.Errorf("is longer than the %d characters that DICOM allows", limit)
	case strings.ContainsFunc(cell, func(r rune) bool { return r == '\\' || unicode.IsControl(r) }):
		return "", errors.New("has a backslash or a control character, which DICOM does not allow")
	case t == patientName && !strings.Contains(cell, "^"):
		if family, given, ok := strings.Cut(cell, ","); ok {
			return strings.TrimSpace(family) + "^" + strings.TrimSpace(given), nil
		}
	}
	return cell, nil
}

// parseDate takes whatever form can mean only one day.
func parseDate(cell string) (date string, err error) {
	for _, layout := range []string{"20060102", "2006-1-2", "2006/1/2", "2.1.2006", "2/1/2006", "1/2/2006", "2 Jan 2006", "2-Jan-2006", "Jan 2, 2006"} {
		day, err := time.Parse(layout, timeOfDay.ReplaceAllString(cell, ""))
		if err != nil {
			continue
		}
		if date != "" && date != day.Format("20060102") {
			return "", errors.New("could have the day or the month first: write dates as 1980-12-31")
		}
		date = day.Format("20060102")
	}
	if date == "" {
		return "", errors.New("is not a date such as 1980-12-31")
	}
	return date, nil
}

// Same reports whether two rows give the same identifiers.
func (r *Row) Same(other *Row) bool { return maps.Equal(r.values, other.values) }
