#include "simulate/csv_trace.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

namespace muster::simulate {
namespace {

// Each job as "name submit seconds limit gpus cpu", or the error.
std::string readBack(std::string_view text, Habits habits = {}) {
  const Result<Trace> trace = readCsvTrace(text, "t.csv", habits);
  if (!trace) return trace.error().message;
  std::vector<std::string> jobs;
  for (const Job& job : trace->jobs) {
    const Request& request = trace->requests[job.request];
    jobs.push_back(fmt::format("{} {} {} {} {} {}", job.name, formatTime(job.submit), *job.seconds,
                               job.limit.value_or(0), request.gpus, request.cpu.text()));
  }
  return fmt::to_string(fmt::join(jobs, "; "));
}

std::string asUtf16(std::string_view ascii) {
  std::string bytes = "\xFF\xFE";
  for (const char letter : ascii) bytes.append({letter, '\0'});
  return bytes;
}

TEST(CsvTrace, EveryWayToSaveItGivesTheSameJobs) {
  const std::string clean =
      "name,submit,duration,limit,gpus,cpu\n"
      "a,2025-02-01T09:30:00Z,5400,7200,8,0.5\n"
      "b,2025-02-13T15:00:00Z,60,,1,2\n";
  // NOLINTBEGIN(bugprone-suspicious-missing-comma): each file takes several lines.
  const std::vector<std::string> files{
      clean,
      "\xEF\xBB\xBF" + clean,
      asUtf16(clean),
      "sep=;\r\nJobs of February;;;;;\r\n;;;;;\r\nName;Submit;Duration;Limit;GPUs;CPU\r\n"
      "a;01.02.2025 09:30;5.400;7.200,00;8;0,5\r\n;;;;;\r\nb;13.02.2025 15:00;60;;1,0;2\r\n\r\n",
      "Job name\tSubmit time\tRun time\tTime limit\tGPU\tCPUs\tuser\r"
      "a\t2/1/25 9:30 AM\t1:30:00\t2h\t8\t500m\tkim\rb\t2/13/25 3:00 PM\t1 min\tUNLIMITED\t1\t2",
      ",name,submit,duration,limit,gpus,cpu,\n"
      "2,\"b\", 13/02/2025 15:00:00 ,60,n/a,1,2,\n# A comment\n"
      ",name,submit,duration,limit,gpus,cpu,\n"
      "1,a,01/02/2025 09:30:00,\"5,400\",0-02:00:00,8,.5\n",
      "name,submit,duration,limit,gpus,cpu\n"
      "a,\"Feb 1, 2025 10:30 +01:00\",1h 30m,7 200,8,0.5\nb,13-Feb-2025 15:00,60s,,1,2\n",
      "name,submit,duration,limit,gpus,cpu\n"
      "a,1738402200,1.5h,7.2e3,8,0.5\nb,1739458800000,60,,1,2\n",
  };
  // NOLINTEND(bugprone-suspicious-missing-comma)
  for (const std::string& file : files) {
    EXPECT_EQ(readBack(file),
              "a 2025-02-01T09:30:00Z 5400 7200 8 500m; b 2025-02-13T15:00:00Z 60 0 1 2")
        << file;
  }
}

TEST(CsvTrace, WhatCouldBeReadInTwoWaysIsRefusedUntilAnOptionDecides) {
  const char* dates = "submit,duration,gpus\n01/02/2025,1,1\n";
  EXPECT_EQ(readBack(dates),
            R"(t.csv: row 2, submit: "01/02/2025" could have its day or its month first; give )"
            "--dates dmy or mdy");
  EXPECT_EQ(readBack(dates, {.dayFirst = false}), " 2025-01-02T00:00:00Z 1 0 1 0");
  for (const char* numbers :
       {"submit;duration;gpus\n0;1,500;1\n", "submit,duration,gpus\n0,\"1,500\",1\n"}) {
    EXPECT_THAT(readBack(numbers), testing::HasSubstr(R"(row 2, duration: "1,500" could be a fr)"));
    EXPECT_EQ(readBack(numbers, {.decimalComma = false}), " 1970-01-01T00:00:00Z 1500 0 1 0");
  }
  EXPECT_EQ(readBack("submit,duration,gpus\n0,2.250,1\n"), " 1970-01-01T00:00:00Z 2 0 1 0");
}

TEST(CsvTrace, AnErrorNamesTheRowAndTheCause) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"0,1,1\n\n0,soon,1", R"(row 5, duration: "soon" is not a length of time)"},
      {"0,,1", "row 3, duration: it is empty"},
      {"0,1", "row 3, gpus: it is empty"},
      {"0,-5,1", R"(row 3, duration: "-5" is not from 0 to 2147483647)"},
      {"0,1e99,1", R"(row 3, duration: "1e99" is not from 0 to 2147483647)"},
      {"0,1:30,1", R"(row 3, duration: "1:30" is not a length of time)"},
      {"0,1,0.5", R"(row 3, gpus: "0.5" is not whole)"},
      {"0,1,5,1", "row 3: it has 4 cells for 3 headings"},
      {"0,\"1,1", "row 3: a quotation mark is never closed"},
      {"2025-02-30,1,1", R"(row 3, submit: "2025-02-30" is not a time)"},
      {"2025-02-03,1,1\n17,1,1", R"(row 4, submit: "17" is not a date)"},
      {"13/01/2025,1,1\n01/13/2025,1,1", R"(row 4, submit: "01/13/2025" has its month first)"},
      {"0,1.5,1\n0,\"1,5\",1", R"(row 4, duration: "1,5" has a decimal comma)"},
      {"45689.3958,1,1", "row 3: submit looks like a spreadsheet's day number"},
      {"1.74E+09,1,1", R"(row 3, submit: "1.74E+09" has lost digits)"},
      {"", "there are no jobs"},
  };
  for (const auto& [rows, error] : cases) {
    EXPECT_THAT(readBack("Title\nsubmit,duration,gpus\n" + rows),
                testing::StartsWith("t.csv: " + error));
  }
  EXPECT_THAT(readBack("submit,gpus\n0,1"),
              testing::HasSubstr("row 1: there is no column duration"));
  EXPECT_THAT(readBack("submit,duration,gpu,gpus"), testing::HasSubstr("two columns are gpus"));
  EXPECT_THAT(readBack("PK\x03\x04"), testing::HasSubstr("save the sheet as CSV"));
  EXPECT_THAT(readBack(""), testing::HasSubstr("no row at the top has the headings"));
}

TEST(CsvTrace, AMisspeltColumnIsReported) {
  EXPECT_THAT(readCsvTrace("submit,duration,gpus,limt\n0,1,1,5", "t.csv", {})->notes,
              testing::ElementsAre(R"(these columns are not used: "limt")"));
}

}  // namespace
}  // namespace muster::simulate
