#pragma once

#include <string>
#include <vector>

#include "cli/command.h"

// Help for someone who types a command: examples, suggestions and completion.
namespace muster::cli {

// Without the program's name.
using Words = std::vector<std::string>;

// The end of a command's help. Empty if it has no examples.
std::string formatExamples(const std::string& program, const Command& command);

// Takes kubectl's habits: `-n vision list pods` becomes `list pods -n vision`, and `help list`
// becomes `list --help`.
Words commandFirst(const Command& root, const Words& words);

// The closest of `known`, or nothing if none is close.
std::string nearest(const std::string& word, const Words& known);
// A line about the first word that looks mistyped, or nothing.
std::string suggestionFor(const Command& root, const Words& words);

// The scripts of `muster completion` call `muster __complete WORD...`, with the unfinished word
// last. The answer has a line for each candidate, or the one line `:files`.
bool asksToComplete(const Words& words);
Outcome complete(const Command& root, const Words& words);
void declareCompletion(Command& root);

}  // namespace muster::cli
