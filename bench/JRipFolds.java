import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import weka.classifiers.Evaluation;
import weka.classifiers.rules.JRip;
import weka.classifiers.rules.Rule;
import weka.core.Instances;

/**
 * For each argument STEM, fits JRip to STEM-train.arff and tests it on STEM-test.arff. Prints a line
 * of accuracy, conditions and fit seconds for each, and writes the class probabilities of the test rows to
 * STEM-jrip.txt. All share one JVM, so the timed fits are warm. The property `fits` limits their repeats.
 */
public class JRipFolds {
    private static final int FITS = Integer.getInteger("fits", 5);
    private static final double MAX_TOTAL_SECONDS = 2;

    public static void main(String[] stems) throws Exception {
        for (String stem : stems) {
            Instances training = load(stem + "-train.arff");
            JRip rules = new JRip();
            double fastest = Double.POSITIVE_INFINITY;
            for (int fit = 0; fit == 0 || fit < FITS && fit * fastest < MAX_TOTAL_SECONDS; fit++) {
                rules = new JRip();
                fastest = Math.min(fastest, secondsToFit(rules, training));
            }
            Evaluation evaluation = new Evaluation(training);
            Instances test = load(stem + "-test.arff");
            evaluation.evaluateModel(rules, test);
            writeProbabilities(rules, test, Path.of(stem + "-jrip.txt"));
            System.out.println(evaluation.pctCorrect() / 100 + " " + conditions(rules) + " " + fastest);
        }
    }

    private static Instances load(String file) throws Exception {
        try (var reader = Files.newBufferedReader(Path.of(file))) {
            Instances table = new Instances(reader);
            table.setClass(table.attribute("label"));
            return table;
        }
    }

    private static void writeProbabilities(JRip rules, Instances test, Path path) throws Exception {
        var lines = IntStream.range(0, test.numInstances())
                .mapToObj(row -> Arrays.stream(rules.distributionForInstance(test.instance(row))))
                .map(probabilities -> probabilities.mapToObj(Double::toString).collect(Collectors.joining(" ")));
        Files.write(path, lines.toList());
    }

    private static double secondsToFit(JRip rules, Instances training) throws Exception {
        long began = System.nanoTime();
        rules.buildClassifier(training);
        return 1e-9 * (System.nanoTime() - began);
    }

    private static double conditions(JRip rules) {
        var list = rules.getRuleset();
        return IntStream.range(0, list.size()).mapToDouble(i -> ((Rule) list.elementAt(i)).size()).sum();
    }
}
