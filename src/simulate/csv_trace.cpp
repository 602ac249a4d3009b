#include "simulate/csv_trace.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "base/scan.h"
#include "base/yaml/utf8.h"
#include "simulate/csv.h"

namespace muster::simulate {
namespace {

enum Column : std::uint8_t {
  Submit,
  Length,
  Gpus,
  Name,
  Namespace,
  Queue,
  Pods,
  Cpu,
  Memory,
  Limit,
  Priority,
  Topology,
  ColumnCount,
};

constexpr std::array<std::string_view, ColumnCount> kColumnNames{
    "submit", "duration", "gpus",   "name",  "namespace", "queue",
    "pods",   "cpu",      "memory", "limit", "priority",  "topology"};
constexpr std::size_t kAbsent = ~std::size_t{0};
constexpr std::size_t kMostTitleRows = 20;

std::optional<Column> columnNamed(std::string_view heading) {
  static const std::map<std::string, Column, std::less<>> kOtherNames{
      {"submitted", Submit}, {"submittime", Submit}, {"runtime", Length}, {"gpu", Gpus},
      {"job", Name},         {"jobname", Name},      {"cpus", Cpu},       {"timelimit", Limit}};
  std::string word = lowerCase(heading);
  std::erase_if(word, [](char letter) { return letter < 'a' || letter > 'z'; });
  if (const auto other = kOtherNames.find(word); other != kOtherNames.end()) return other->second;
  const auto* known = std::ranges::find(kColumnNames, word);
  if (known == kColumnNames.end()) return std::nullopt;
  return static_cast<Column>(known - kColumnNames.begin());
}

struct Header {
  // Placed after the headings.
  CsvReader reader;
  char delimiter = ',';
  std::array<std::size_t, ColumnCount> places{};
  std::vector<std::string> ignored;
};

Result<Header> headerAt(const CsvReader& reader, char delimiter) {
  Header header{reader, delimiter};
  header.places.fill(kAbsent);
  for (std::size_t place = 0; place < reader.cells().size(); ++place) {
    const std::string& heading = reader.cells()[place];
    const std::optional<Column> column = columnNamed(heading);
    if (!column && !heading.empty()) header.ignored.push_back(quoteExcerpt(heading));
    if (column && std::exchange(header.places[*column], place) != kAbsent) {
      return Error{fmt::format("row {}: two columns are {}", reader.row(), kColumnNames[*column])};
    }
  }
  for (const Column column : {Submit, Length, Gpus}) {
    if (header.places[column] != kAbsent) continue;
    return Error{
        fmt::format("row {}: there is no column {}; a trace needs submit, duration and gpus",
                    reader.row(), kColumnNames[column])};
  }
  return header;
}

// The row, and the delimiter, that give the most known headings.
Result<Header> findHeader(std::string_view text) {
  Result<Header> best = Error{"no row at the top has the headings submit, duration and gpus"};
  std::ptrdiff_t most = 1;
  for (const char delimiter : {',', ';', '\t', '|'}) {
    CsvReader reader(text, delimiter);
    for (std::size_t row = 0; row < kMostTitleRows; ++row) {
      if (const Result<bool> read = reader.next(); !read || !*read) break;
      const auto known = std::ranges::count_if(
          reader.cells(), [](const std::string& cell) { return columnNamed(cell).has_value(); });
      if (known <= most) continue;
      most = known;
      best = headerAt(reader, delimiter);
    }
  }
  return best;
}

bool meansNothing(std::string_view cell) {
  static constexpr std::array<std::string_view, 8> kWords{"",     "-",    "n/a", "#n/a",
                                                          "null", "none", "na",  "unlimited"};
  return cell.size() < 10 && std::ranges::count(kWords, lowerCase(cell)) > 0;
}

// One pass over the rows.
class RowReader {
 public:
  RowReader(const Header& header, Habits habits)
      : header_(header), reader_(header.reader), spelling_(habits) {}

  Result<Trace> read() {
    while (true) {
      const Result<bool> more = reader_.next();
      if (!more) return Error{fmt::format("row {}: {}", reader_.row(), more.error().message)};
      if (!*more) break;
      const std::vector<std::string>& cells = reader_.cells();
      // Files that were joined repeat their headings.
      if (cells == header_.reader.cells()) continue;
      if (cells.size() == 1 && cells.front().starts_with('#')) continue;
      readRow();
      if (fault_) return *fault_;
    }
    if (doubt_) return *doubt_;
    if (trace_.jobs.empty()) return Error{"there are no jobs below the headings"};
    if (dayNumbers_ && fractions_) {
      return Error{fmt::format(
          "row {}: submit looks like a spreadsheet's day number; format the column as a date and "
          "time, and save it again",
          trace_.jobs.front().row)};
    }
    std::ranges::stable_sort(trace_.jobs, {}, &Job::submit);
    return std::move(trace_);
  }

  // Whether all that went wrong is a cell that could be read in two ways.
  bool onlyDoubts() const { return doubt_ && !fault_; }
  const Habits& habits() const { return spelling_.habits(); }

 private:
  std::string_view cell(Column column) const {
    const std::size_t place = header_.places[column];
    return place < reader_.cells().size() ? std::string_view(reader_.cells()[place]) : "";
  }

  void refuse(Column column, const std::string& cause) {
    std::optional<Error>& kept = spelling_.takeDoubt() ? doubt_ : fault_;
    if (!kept) kept = {fmt::format("row {}, {}: {}", reader_.row(), kColumnNames[column], cause)};
  }

  template <class T>
  T valueOf(Column column, const Result<T>& read, T otherwise = {}) {
    if (!read) refuse(column, cell(column).empty() ? "it is empty" : read.error().message);
    return read ? *read : otherwise;
  }

  double bounded(Column column, double value, double least, double most) {
    if (value < least || value > most) {
      refuse(column,
             fmt::format("{} is not from {} to {:.0f}", quoteExcerpt(cell(column)), least, most));
    }
    return std::clamp(value, least, most);
  }

  std::int32_t count(Column column, std::int32_t least) {
    const double value = valueOf<double>(column, spelling_.number(cell(column)), least);
    if (value != std::floor(value)) refuse(column, quoteExcerpt(cell(column)) + " is not whole");
    return static_cast<std::int32_t>(bounded(column, value, least, INT32_MAX));
  }

  std::int32_t seconds(Column column, double least) {
    const double value = valueOf(column, spelling_.length(cell(column)), least);
    return static_cast<std::int32_t>(std::round(bounded(column, value, least, INT32_MAX)));
  }

  Quantity quantity(Column column) {
    const std::string_view text = cell(column);
    if (meansNothing(text)) return {};
    const std::size_t unit = text.find_last_of("0123456789") + 1;
    const double amount =
        bounded(column, valueOf(column, spelling_.number(text.substr(0, unit))), 0, 1e18);
    const auto read =
        Quantity::parse(fmt::format("{}{}", amount, withoutPadding(text.substr(unit))));
    if (!read) refuse(column, quoteExcerpt(text) + " is not a quantity, such as 500m or 16Gi");
    return read ? *read : Quantity{};
  }

  Time submitTime() {
    const std::string_view text = cell(Submit);
    const bool isDate = looksLikeDate(text);
    if (isDate != dated_.value_or(isDate) && !text.empty()) {
      refuse(Submit, fmt::format("{} is not a {}, as those above it are", quoteExcerpt(text),
                                 isDate ? "number" : "date"));
    }
    dated_ = isDate;
    if (isDate) return valueOf(Submit, spelling_.date(text));
    return Time(std::chrono::seconds(submitSeconds()));
  }

  std::int64_t submitSeconds() {
    constexpr double kYear5000 = 9.5e10;
    if (cell(Submit).find("E+") != std::string_view::npos) {
      refuse(Submit,
             quoteExcerpt(cell(Submit)) + " has lost digits; format the column as a number");
    }
    double value = valueOf(Submit, spelling_.length(cell(Submit)));
    // The years 2000 to 2100.
    dayNumbers_ &= value >= 36526 && value < 73051;
    fractions_ |= value != std::floor(value);
    if (value > kYear5000) value /= 1000;
    return static_cast<std::int64_t>(bounded(Submit, value, 0, kYear5000));
  }

  std::string word(Column column) const {
    return std::string(meansNothing(cell(column)) ? "" : cell(column));
  }

  std::string priority() {
    const std::string_view text = cell(Priority);
    const bool named = text.find_first_of("abcdefghijklmnopqrstuvwxyz") != std::string_view::npos;
    return named || meansNothing(text) ? word(Priority)
                                       : std::to_string(count(Priority, INT32_MIN));
  }

  void readRow() {
    const std::size_t width = header_.reader.cells().size();
    if (reader_.cells().size() > width || trace_.jobs.size() == kMostJobs) {
      fault_ = {fmt::format("row {}: {}", reader_.row(),
                            trace_.jobs.size() == kMostJobs
                                ? fmt::format("a trace may have at most {} jobs", kMostJobs)
                                : fmt::format("it has {} cells for {} headings; quote a cell that "
                                              "holds the delimiter",
                                              reader_.cells().size(), width))};
      return;
    }
    Job job{.name = std::string(cell(Name)),
            .row = static_cast<std::uint32_t>(reader_.row()),
            .submit = submitTime(),
            .seconds = seconds(Length, 0)};
    if (!meansNothing(cell(Limit))) job.limit = seconds(Limit, 1);
    const Request request{.ns = std::string(cell(Namespace)),
                          .queue = std::string(cell(Queue)),
                          .priority = priority(),
                          .topology = word(Topology),
                          .pods = meansNothing(cell(Pods)) ? 1 : count(Pods, 1),
                          .gpus = count(Gpus, 0),
                          .cpu = quantity(Cpu),
                          .memory = quantity(Memory)};
    const auto [known, added] = requestIds_.try_emplace(request, trace_.requests.size());
    if (added) trace_.requests.push_back(request);
    job.request = known->second;
    trace_.jobs.push_back(std::move(job));
  }

  const Header& header_;
  CsvReader reader_;
  Spelling spelling_;
  Trace trace_;
  std::map<Request, std::uint32_t> requestIds_;
  std::optional<Error> fault_;
  std::optional<Error> doubt_;
  std::optional<bool> dated_;
  bool dayNumbers_ = true;
  bool fractions_ = false;
};

Result<Trace> readRows(std::string_view bytes, Habits habits) {
  if (bytes.starts_with("PK\x03\x04") || bytes.starts_with("\xD0\xCF\x11\xE0")) {
    return Error{"it is a workbook or an archive; save the sheet as CSV"};
  }
  const Result<std::string> text = yaml::toUtf8(bytes);
  if (!text) return text.error();
  const Result<Header> header = findHeader(*text);
  if (!header) return header.error();
  RowReader first(*header, habits);
  Result<Trace> trace = first.read();
  if (!trace && first.onlyDoubts()) {
    habits = first.habits();
    // Where commas part the cells and no cell shows otherwise, the point is the decimal mark.
    habits.trustsPoint = header->delimiter == ',';
    trace = RowReader(*header, habits).read();
  }
  if (trace && !header->ignored.empty()) {
    trace->notes.push_back(
        fmt::format("these columns are not used: {}", fmt::join(header->ignored, ", ")));
  }
  return trace;
}

}  // namespace

Result<Trace> readCsvTrace(std::string_view bytes, const std::string& fileName, Habits habits) {
  Result<Trace> trace = readRows(bytes, habits);
  if (!trace) return Error{fmt::format("{}: {}", fileName, trace.error().message)};
  trace->source = fileName;
  return trace;
}

}  // namespace muster::simulate
