// classad_reader old|new: reads lines of `Name = expression` with HTCondor's library, in that syntax, into
// one ad, which is its own TARGET. Prints each attribute's value as JSON, or fails on a line that does not
// parse.
#include <iostream>

#include "classad/classad.h"
#include "classad/jsonSink.h"
#include "classad/source.h"

int main(int, char **arguments)
{
    classad::ClassAdParser parser;
    classad::ClassAd ad, values;
    classad::SetOldClassAdSemantics(true);
    parser.SetOldClassAd(arguments[1] == std::string("old"));
    for (std::string line; std::getline(std::cin, line);) {
        size_t equals = line.find(" = ");
        classad::ExprTree *tree =
            equals == line.npos ? nullptr : parser.ParseExpression(line.substr(equals + 3), true);
        if (!tree || !ad.Insert(line.substr(0, equals), tree)) {
            std::cerr << "cannot parse " << line << "\n";
            return 1;
        }
    }
    ad.Insert("TARGET", parser.ParseExpression("MY"));
    for (const auto &[name, tree] : ad) {
        classad::Value value;
        if (name != "TARGET" && ad.EvaluateAttr(name, value))
            values.Insert(name, classad::Literal::MakeLiteral(value));
    }
    std::string json;
    classad::ClassAdJsonUnParser().Unparse(json, &values);
    std::cout << json << "\n";
}
